-- Old rows may not meet a CHECK that reads the clock or another table. Such a one comes back as NOT VALID.
CREATE TEMPORARY TABLE guard_checks (relation regclass, name name, definition text);

CREATE FUNCTION pg_temp.guard_lift_checks(target regclass) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    found record;
BEGIN
    FOR found IN
        INSERT INTO pg_temp.guard_checks
        SELECT target, conname, pg_get_constraintdef(oid) FROM pg_constraint
        WHERE contype = 'c' AND conrelid = target AND coninhcount = 0
        RETURNING name
    LOOP
        EXECUTE format('ALTER TABLE %s DROP CONSTRAINT %I', target, found.name);
    END LOOP;
END $$;

CREATE FUNCTION pg_temp.guard_put_checks_back() RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    statement text;
BEGIN
    FOR statement IN
        DELETE FROM pg_temp.guard_checks
        RETURNING format('ALTER TABLE %s ADD CONSTRAINT %I %s', relation, name, definition)
    LOOP
        BEGIN
            EXECUTE statement;
        EXCEPTION WHEN check_violation THEN
            EXECUTE statement || ' NOT VALID';
            RAISE WARNING 'guard was refused: %, so it is back as NOT VALID', SQLERRM;
        END;
    END LOOP;
END $$;
