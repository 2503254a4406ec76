-- Times are milliseconds since 1970. A cluster is its name in the config file. A body is JSON.
-- The runner writes each database's own words for a key that counts up.

-- Which bridge watches a cluster.
CREATE TABLE kwire_leases (
    cluster TEXT PRIMARY KEY,
    bridge TEXT NOT NULL,
    term BIGINT NOT NULL,
    until_ms BIGINT NOT NULL
);

-- What the watcher needs to go on after a restart, and each topic's formats.
CREATE TABLE kwire_kept (
    cluster TEXT NOT NULL,
    name TEXT NOT NULL,
    data BYTEA NOT NULL,
    PRIMARY KEY (cluster, name)
);

CREATE TABLE kwire_lines (
    cluster TEXT NOT NULL,
    id BIGINT NOT NULL,
    metric TEXT NOT NULL,
    name TEXT NOT NULL,
    born_ms BIGINT NOT NULL,
    seen_ms BIGINT NOT NULL,
    PRIMARY KEY (cluster, id),
    UNIQUE (cluster, metric, name, born_ms)
);

-- The values of a shard of lines, over one stretch of time.
CREATE TABLE kwire_frames (
    cluster TEXT NOT NULL,
    tier BIGINT NOT NULL,
    shard BIGINT NOT NULL,
    from_ms BIGINT NOT NULL,
    to_ms BIGINT NOT NULL,
    data BYTEA NOT NULL,
    PRIMARY KEY (cluster, tier, shard, to_ms)
);
CREATE INDEX kwire_frames_by_time ON kwire_frames (cluster, tier, to_ms);

CREATE TABLE kwire_events (
    id SERIAL KEY,
    cluster TEXT NOT NULL,
    kind TEXT NOT NULL,
    severity BIGINT NOT NULL,
    first_ms BIGINT NOT NULL,
    last_ms BIGINT NOT NULL,
    repeats BIGINT NOT NULL,
    likeness TEXT NOT NULL,
    title TEXT NOT NULL,
    words TEXT NOT NULL,
    body TEXT NOT NULL
);
CREATE INDEX kwire_events_by_likeness ON kwire_events (cluster, likeness, first_ms);
CREATE INDEX kwire_events_by_time ON kwire_events (first_ms);

-- The timelines that each event is on. The cluster's own is the empty subject.
CREATE TABLE kwire_event_subjects (
    cluster TEXT NOT NULL,
    subject TEXT NOT NULL,
    first_ms BIGINT NOT NULL,
    event BIGINT NOT NULL,
    PRIMARY KEY (cluster, subject, first_ms, event)
);
CREATE INDEX kwire_event_subjects_by_time ON kwire_event_subjects (first_ms, event);

-- A receiver is a hash of its URL.
CREATE TABLE kwire_deliveries (
    id SERIAL KEY,
    cluster TEXT NOT NULL,
    receiver TEXT NOT NULL,
    created_ms BIGINT NOT NULL,
    is_reminder BIGINT NOT NULL,
    summary TEXT NOT NULL,
    body TEXT NOT NULL,
    state TEXT NOT NULL,
    attempts BIGINT NOT NULL,
    next_ms BIGINT NOT NULL,
    outcome TEXT NOT NULL
);
CREATE INDEX kwire_deliveries_by_state ON kwire_deliveries (state, receiver, id);

-- A person is empty where the bridge has no sign-in. Whether the watcher sees a plan through is yes, no or done.
CREATE TABLE kwire_plans (
    id SERIAL KEY,
    cluster TEXT NOT NULL,
    cluster_id TEXT NOT NULL,
    person TEXT NOT NULL,
    began_ms BIGINT NOT NULL,
    changed_ms BIGINT NOT NULL,
    follow_up TEXT NOT NULL,
    body TEXT NOT NULL,
    UNIQUE (cluster, cluster_id, person, began_ms)
);

CREATE TABLE kwire_mutes (
    cluster TEXT NOT NULL,
    finding TEXT NOT NULL,
    until_ms BIGINT NOT NULL,
    body TEXT NOT NULL,
    PRIMARY KEY (cluster, finding)
);

CREATE TABLE kwire_sign_outs (
    session TEXT PRIMARY KEY,
    until_ms BIGINT NOT NULL
);

-- An intent and its outcome are one row. The cluster is empty for signing in and out.
CREATE TABLE kwire_audit (
    id SERIAL KEY,
    cluster TEXT NOT NULL,
    at_ms BIGINT NOT NULL,
    entry TEXT NOT NULL UNIQUE,
    api TEXT NOT NULL,
    words TEXT NOT NULL,
    body TEXT NOT NULL
);
CREATE INDEX kwire_audit_by_time ON kwire_audit (at_ms);
