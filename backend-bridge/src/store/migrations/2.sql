-- What it takes to apply a plan, which says who may read of it. A plan with no row here is its author's, and the roles'.
CREATE TABLE kwire_plan_audiences (
    cluster TEXT NOT NULL,
    person TEXT NOT NULL,
    began_ms BIGINT NOT NULL,
    demand TEXT NOT NULL,
    PRIMARY KEY (cluster, person, began_ms)
);

-- The body is the proposal as it was made. The decider's plan in the history began at began_ms, which is 0 until then.
CREATE TABLE kwire_proposals (
    id SERIAL KEY,
    cluster TEXT NOT NULL,
    cluster_id TEXT NOT NULL,
    person TEXT NOT NULL,
    changed_ms BIGINT NOT NULL,
    state TEXT NOT NULL,
    decider TEXT NOT NULL,
    began_ms BIGINT NOT NULL,
    decision TEXT NOT NULL,
    demand TEXT NOT NULL,
    body TEXT NOT NULL
);
CREATE INDEX kwire_proposals_by_state ON kwire_proposals (cluster, state);

CREATE TABLE kwire_owners (
    cluster TEXT NOT NULL,
    topic TEXT NOT NULL,
    body TEXT NOT NULL,
    PRIMARY KEY (cluster, topic)
);

-- The hash is the SHA-256 of the secret. The session is what the token stands for.
CREATE TABLE kwire_tokens (
    id SERIAL KEY,
    hash TEXT NOT NULL UNIQUE,
    cluster TEXT NOT NULL,
    person TEXT NOT NULL,
    expires_ms BIGINT NOT NULL,
    session TEXT NOT NULL,
    body TEXT NOT NULL
);
