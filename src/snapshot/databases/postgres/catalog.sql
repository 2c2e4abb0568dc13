-- What depends on what, how each object is dropped, and what this user may make. It locks no table.
SET search_path = pg_catalog;
WITH object AS (
    SELECT classid, objid FROM pg_depend WHERE deptype <> 'e'
    UNION SELECT tableoid, oid FROM pg_namespace
    UNION SELECT tableoid, oid FROM pg_extension
    UNION SELECT tableoid, oid FROM pg_publication
    UNION SELECT tableoid, oid FROM pg_foreign_data_wrapper
), mine AS (
    SELECT oid, rolname FROM pg_roles WHERE pg_has_role(oid, 'USAGE')
)
SELECT json_build_object(
    'is_superuser', current_setting('is_superuser')::bool,
    'user', current_user,
    'roles', ARRAY(SELECT rolname FROM mine),
    'may_create_database', (SELECT rolcreatedb FROM pg_roles WHERE rolname = current_user),
    'may_create_schema', has_database_privilege(current_database(), 'CREATE'),
    'may_run_triggers', NOT EXISTS (
        SELECT FROM pg_trigger WHERE NOT tgisinternal AND NOT has_function_privilege(tgfoid, 'EXECUTE')
    ),
    'has_public', to_regnamespace('public') IS NOT NULL,
    'closed_schemas', ARRAY(
        SELECT json_build_array(nspname, rolname) FROM pg_namespace n, mine
        WHERE NOT has_schema_privilege(mine.oid, n.oid, 'CREATE')
    ),
    'foreign_extensions', ARRAY(
        SELECT extname FROM pg_extension WHERE extowner NOT IN (SELECT oid FROM mine)
    ),
    'untrusted_extensions', ARRAY(
        SELECT name FROM pg_available_extension_versions v
        WHERE superuser AND (to_json(v) ->> 'trusted') IS DISTINCT FROM 'true'
        AND version = (SELECT default_version FROM pg_available_extensions e WHERE e.name = v.name)
    ),
    'relations', ARRAY(
        SELECT json_build_array(c.oid::int8, translate(nspname, E'\n\r', '  '),
            translate(relname, E'\n\r', '  '), c.oid::regclass::text)
        FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace WHERE c.oid >= 16384
    ),
    'dependencies', ARRAY(
        SELECT json_build_array(json_build_array(classid::int8, objid::int8),
            json_build_array(refclassid::int8, refobjid::int8), deptype)
        FROM pg_depend WHERE objid >= 16384 AND refobjid >= 16384
    ),
    -- What would refuse or change a table's rows as they are loaded.
    'row_checks', ARRAY(
        SELECT json_build_array(relation::int8, json_build_array(tableoid::int8, oid::int8)) FROM (
            SELECT conrelid AS relation, tableoid, oid FROM pg_constraint
                WHERE contype = 'f' OR NOT convalidated
            UNION ALL SELECT confrelid, tableoid, oid FROM pg_constraint WHERE contype = 'f'
            UNION ALL SELECT tgrelid, tableoid, oid FROM pg_trigger WHERE NOT tgisinternal
        ) AS checks
    ),
    'conditions', ARRAY(
        SELECT json_build_array(relation::int8, condition)
        FROM pg_extension, unnest(extconfig, extcondition) AS own (relation, condition)
    ),
    'drops', ARRAY(
        SELECT json_build_array(json_build_array(classid::int8, objid::int8), CASE
            WHEN classid = 'pg_constraint'::regclass THEN (
                SELECT format('ALTER %s DROP CONSTRAINT IF EXISTS %I CASCADE;', CASE conrelid
                    WHEN 0 THEN 'DOMAIN ' || contypid::regtype
                    ELSE 'TABLE IF EXISTS ' || conrelid::regclass END, conname)
                FROM pg_constraint WHERE oid = objid)
            WHEN named.type = 'user mapping' THEN
                format('DROP USER MAPPING IF EXISTS FOR %s;', replace(identity, ' on server ', ' SERVER '))
            ELSE format('DROP %s IF EXISTS %s CASCADE;',
                replace(replace(named.type, '-', ' '), ' object', ''), identity)
        END)
        FROM object, pg_identify_object(classid, objid, 0) AS named
        WHERE objid >= 16384 AND identity IS NOT NULL
    )
);
