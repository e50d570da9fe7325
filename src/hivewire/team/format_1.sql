-- A member has no right on any table. They can only call the functions that are granted at the
-- end, which know them by their login.
CREATE SCHEMA hivewire;
SET LOCAL search_path = hivewire;

CREATE DOMAIN label AS text COLLATE "C" CHECK (length(VALUE) <= 200);
CREATE DOMAIN tokens AS bigint CHECK (VALUE BETWEEN 0 AND 1e12);

CREATE TABLE team (
    id text NOT NULL,
    format int NOT NULL,
    oldest_client int NOT NULL,  -- the format that a hive must know at least
    zone text NOT NULL,
    is_paused bool NOT NULL DEFAULT false
);
CREATE TABLE members (
    name label PRIMARY KEY,
    login name NOT NULL UNIQUE,
    is_removed bool NOT NULL DEFAULT false
);
CREATE TABLE rules (
    number int GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    action text NOT NULL,
    rule text NOT NULL
);
CREATE TABLE caps (
    kind text,  -- team, member, each or offline
    member label DEFAULT '',
    unit text,
    amount float8 NOT NULL CHECK (amount BETWEEN 0 AND 1e12),
    PRIMARY KEY (kind, member, unit)
);
CREATE TABLE hives (
    member label,
    id label,
    host label NOT NULL,
    release label NOT NULL,
    agents text NOT NULL CHECK (octet_length(agents) <= 500000),  -- JSON, checked by its readers
    heard timestamptz NOT NULL,
    has_left bool NOT NULL,
    PRIMARY KEY (member, id)
) WITH (fillfactor = 50);
CREATE TABLE usage (
    time float8 CHECK (time BETWEEN 0 AND 1e10),
    member label,
    id bigint,  -- in its hive's ledger
    day date NOT NULL,
    project label NOT NULL,
    engine label NOT NULL,
    model label NOT NULL,
    requests int NOT NULL CHECK (requests IN (0, 1)),  -- 0 once its stand-in has been withdrawn
    input tokens NOT NULL,
    output tokens NOT NULL,
    cache_read tokens NOT NULL,
    cache_creation tokens NOT NULL,
    usd float8 CHECK (usd BETWEEN 0 AND 1e9),
    estimated bool NOT NULL,
    subscription bool NOT NULL,
    CHECK (requests = 1 OR usd IS NULL AND input + output + cache_read + cache_creation = 0),
    PRIMARY KEY (time, member, id)
);
-- Each row is one member's, so that no member ever waits for another's lock.
CREATE TABLE sums (
    span label,  -- day, month, ever, or total: a day without project, engine and model
    start date,
    member label,
    project label,
    engine label,
    model label,
    requests bigint,
    unpriced bigint,
    usd float8,
    input bigint,
    output bigint,
    cache_read bigint,
    cache_creation bigint,
    estimated bigint,
    subscription bigint,
    PRIMARY KEY (span, start, member, project, engine, model)
) WITH (fillfactor = 90);

-- With no policy, this also shuts out whoever has a right on all tables of the server.
ALTER TABLE team ENABLE ROW LEVEL SECURITY;
ALTER TABLE members ENABLE ROW LEVEL SECURITY;
ALTER TABLE rules ENABLE ROW LEVEL SECURITY;
ALTER TABLE caps ENABLE ROW LEVEL SECURITY;
ALTER TABLE hives ENABLE ROW LEVEL SECURITY;
ALTER TABLE usage ENABLE ROW LEVEL SECURITY;
ALTER TABLE sums ENABLE ROW LEVEL SECURITY;

CREATE FUNCTION add_up(changed usage[], sign int) RETURNS void
LANGUAGE sql SET search_path = hivewire, pg_temp AS $$
    INSERT INTO sums AS s
    SELECT place.span, place.start, u.member, place.project, place.engine, place.model,
        sign * sum(requests), sign * sum(requests * (usd IS NULL)::int),
        sign * coalesce(sum(usd), 0), sign * sum(input), sign * sum(output),
        sign * sum(cache_read), sign * sum(cache_creation),
        sign * sum(requests * estimated::int), sign * sum(requests * subscription::int)
    FROM unnest(changed) u, LATERAL (VALUES
        ('total', day, '', '', ''),
        ('day', day, project, engine, model),
        ('month', date_trunc('month', day::timestamp)::date, project, engine, model),
        ('ever', 'epoch', project, engine, model)
    ) place (span, start, project, engine, model)
    GROUP BY 1, 2, 3, 4, 5, 6 ORDER BY 1, 2, 3, 4, 5, 6
    ON CONFLICT (span, start, member, project, engine, model) DO UPDATE SET
        requests = s.requests + excluded.requests,
        unpriced = s.unpriced + excluded.unpriced,
        usd = s.usd + excluded.usd,
        input = s.input + excluded.input,
        output = s.output + excluded.output,
        cache_read = s.cache_read + excluded.cache_read,
        cache_creation = s.cache_creation + excluded.cache_creation,
        estimated = s.estimated + excluded.estimated,
        subscription = s.subscription + excluded.subscription
$$;

CREATE FUNCTION keep_sums() RETURNS trigger
LANGUAGE plpgsql SET search_path = hivewire, pg_temp AS $$
BEGIN
    IF TG_OP != 'INSERT' THEN
        PERFORM add_up(array(SELECT was::usage FROM was), -1);
    END IF;
    IF TG_OP != 'DELETE' THEN
        PERFORM add_up(array(SELECT fresh::usage FROM fresh), 1);
    END IF;
    RETURN NULL;
END $$;
CREATE TRIGGER added AFTER INSERT ON usage REFERENCING NEW TABLE AS fresh
    EXECUTE FUNCTION keep_sums();
CREATE TRIGGER revised AFTER UPDATE ON usage REFERENCING OLD TABLE AS was NEW TABLE AS fresh
    EXECUTE FUNCTION keep_sums();
CREATE TRIGGER struck AFTER DELETE ON usage REFERENCING OLD TABLE AS was
    EXECUTE FUNCTION keep_sums();

CREATE FUNCTION caller() RETURNS text
LANGUAGE plpgsql STABLE SET search_path = hivewire, pg_temp AS $$
DECLARE
    me text := (SELECT name FROM members WHERE login = session_user AND NOT is_removed);
BEGIN
    IF me IS NULL THEN
        RAISE insufficient_privilege USING MESSAGE = 'this login is not a member of the team';
    END IF;
    RETURN me;
END $$;

-- Every format keeps this function as it is: it is how a hive learns the format.
CREATE FUNCTION hello() RETURNS json
LANGUAGE sql STABLE SECURITY DEFINER SET search_path = hivewire, pg_temp AS $$
    SELECT json_build_object(
        'team', id, 'format', format, 'oldest_client', oldest_client, 'zone', zone,
        'member', caller(), 'is_admin', pg_has_role(session_user, current_user, 'USAGE')
    ) FROM team
$$;

-- Takes a hive's states and requests, and returns the policy. A request may come again, and its
-- figures can then only grow.
CREATE FUNCTION exchange(report json) RETURNS json
LANGUAGE plpgsql SECURITY DEFINER SET search_path = hivewire, pg_temp SET lock_timeout = '5s' AS $$
DECLARE
    me text := caller();
    zone text := (SELECT zone FROM team);
BEGIN
    IF json_array_length(report -> 'usage') > 5000 THEN
        RAISE program_limit_exceeded USING MESSAGE = 'send 5000 requests at most';
    END IF;
    INSERT INTO hives VALUES (
        me, report ->> 'hive', report ->> 'host', report ->> 'release', report ->> 'agents',
        clock_timestamp(), (report ->> 'has_left')::bool
    ) ON CONFLICT (member, id) DO UPDATE SET
        host = excluded.host, release = excluded.release, agents = excluded.agents,
        heard = excluded.heard, has_left = excluded.has_left;
    DELETE FROM hives WHERE member = me
        AND id IN (SELECT id FROM hives WHERE member = me ORDER BY heard DESC OFFSET 20);

    INSERT INTO usage AS u
    SELECT time, me, id, (least(to_timestamp(time), now()) AT TIME ZONE zone)::date, project,
        engine, model, requests, input, output, cache_read, cache_creation, usd, estimated,
        subscription
    FROM json_populate_recordset(NULL::usage, report -> 'usage')
    ON CONFLICT (time, member, id) DO UPDATE SET
        requests = CASE  -- only a stand-in, which has no figures, can be withdrawn
            WHEN u.usd IS NULL AND u.input + u.output + u.cache_read + u.cache_creation = 0
            THEN least(u.requests, excluded.requests) ELSE 1 END,
        input = greatest(u.input, excluded.input),
        output = greatest(u.output, excluded.output),
        cache_read = greatest(u.cache_read, excluded.cache_read),
        cache_creation = greatest(u.cache_creation, excluded.cache_creation),
        usd = greatest(u.usd, excluded.usd),
        subscription = u.subscription OR excluded.subscription;

    RETURN json_build_object(
        'is_paused', (SELECT is_paused FROM team),
        'rules', array(SELECT json_build_array(action, rule) FROM rules ORDER BY number),
        'caps', array(SELECT row_to_json(caps) FROM caps WHERE member IN ('', me)),
        'spent', (
            SELECT json_build_object(
                'team', json_build_object('usd', sum(usd), 'tokens', coalesce(sum(tokens), 0)),
                'member', json_build_object(
                    'usd', sum(usd) FILTER (WHERE member = me),
                    'tokens', coalesce(sum(tokens) FILTER (WHERE member = me), 0)
                )
            ) FROM (
                SELECT member, usd, input + output + cache_creation AS tokens
                FROM sums WHERE span = 'total' AND start = (report ->> 'day')::date
            ) today
        )
    );
END $$;

CREATE FUNCTION overview() RETURNS json
LANGUAGE plpgsql STABLE SECURITY DEFINER SET search_path = hivewire, pg_temp SET jit = off AS $$
DECLARE
    me text := caller();
    today date := (SELECT now() AT TIME ZONE zone FROM team);
BEGIN
    RETURN json_build_object(
        'caps', array(
            SELECT row_to_json(caps) FROM caps
            WHERE member IN ('', me) OR pg_has_role(session_user, current_user, 'USAGE')
            ORDER BY kind = 'team' DESC, member, kind, unit DESC
        ),
        'members', array(
            SELECT json_build_object(
                'name', name, 'is_removed', is_removed, 'usd', coalesce(usd, 0),
                'unpriced', coalesce(unpriced, 0),
                'tokens', coalesce(input + output + cache_creation, 0),
                'hives', array(
                    SELECT json_build_object(
                        'host', host, 'release', release, 'agents', agents, 'has_left', has_left,
                        'age', extract(epoch FROM clock_timestamp() - heard)
                    ) FROM hives WHERE hives.member = name AND NOT is_removed ORDER BY heard DESC
                )
            ) FROM members LEFT JOIN sums ON (span, start, member) = ('total', today, name)
            WHERE NOT is_removed OR requests > 0 ORDER BY name
        )
    );
END $$;

-- Whole days only, so that nobody can single out a colleague's requests.
CREATE FUNCTION costs(by text, first date, last date, whose text, of_project text) RETURNS json
LANGUAGE plpgsql STABLE SECURITY DEFINER SET search_path = hivewire, pg_temp SET jit = off
SET plan_cache_mode = force_custom_plan SET work_mem = '16MB' AS $$
DECLARE
    is_dated bool := by IN ('day', 'week', 'month');
    daily text := CASE WHEN (is_dated OR by = 'user') AND of_project IS NULL
        THEN 'total' ELSE 'day' END;
    long text := CASE WHEN first IS NULL AND last IS NULL AND NOT is_dated
        THEN 'ever' ELSE 'month' END;
    since date := coalesce(first, '1970-01-01');
    until date := coalesce(last + 1, '9999-01-01');
    -- The whole months between them.
    months_since date := date_trunc('month', since::timestamp - interval '1 day')
        + interval '1 month';
    months_until date := date_trunc('month', until::timestamp);
BEGIN
    PERFORM caller();
    IF whose IS NOT NULL AND NOT EXISTS (SELECT FROM members WHERE name = whose) THEN
        RAISE 'the team has no member "%". See: hivewire team status', whose;
    END IF;
    IF by IN ('day', 'week') OR months_since >= months_until THEN
        months_since := until;
        months_until := until;
    END IF;
    RETURN (
        SELECT coalesce(json_agg(row ORDER BY CASE WHEN NOT is_dated THEN usd END DESC NULLS LAST,
            key), '[]')
        FROM (
            SELECT CASE WHEN is_dated
                    THEN to_char(period::timestamp, CASE by WHEN 'month' THEN 'YYYY-MM'
                        ELSE 'YYYY-MM-DD' END)
                    ELSE nullif(name, '') END AS key,
                sum(requests) AS requests, sum(unpriced) AS unpriced,
                CASE WHEN sum(unpriced) < sum(requests) THEN round(sum(usd)::numeric, 9) END AS usd,
                sum(input) AS input, sum(output) AS output, sum(cache_read) AS cache_read,
                sum(cache_creation) AS cache_creation, sum(estimated) AS estimated,
                sum(subscription) AS subscription, 0 AS outside
            FROM (
                SELECT * FROM sums WHERE span = long AND start >= months_since
                    AND start < months_until
                UNION ALL
                SELECT * FROM sums WHERE span = daily AND start >= since AND start < months_since
                UNION ALL
                SELECT * FROM sums WHERE span = daily AND start >= months_until AND start < until
            ) parts, LATERAL (SELECT
                CASE by WHEN 'user' THEN member WHEN 'project' THEN project
                    WHEN 'engine' THEN engine WHEN 'model' THEN model END AS name,
                CASE by WHEN 'day' THEN start WHEN 'week' THEN start - (start - '1900-01-01') % 7
                    WHEN 'month' THEN date_trunc('month', start::timestamp)::date END AS period
            ) keys
            WHERE (whose IS NULL OR member = whose) AND (of_project IS NULL OR project = of_project)
            GROUP BY name, period HAVING sum(requests) > 0
        ) row
    );
END $$;

REVOKE ALL ON ALL FUNCTIONS IN SCHEMA hivewire FROM PUBLIC;
REVOKE ALL ON ALL TABLES IN SCHEMA hivewire FROM PUBLIC;
GRANT USAGE ON SCHEMA hivewire TO {members};
GRANT EXECUTE ON FUNCTION hello, exchange, overview, costs TO {members};
