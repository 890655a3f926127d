-- Study format 3. A change needs a new version and a tested migration.

-- `key` is a hash of all that keeps groups apart. `label` names one in reports, and `hidden` keeps it out of them.
CREATE TABLE IF NOT EXISTS searchers (
    id INTEGER PRIMARY KEY AUTOINCREMENT,  -- never reused, since screens and runs hold it while others remove groups
    key TEXT NOT NULL UNIQUE,
    name TEXT NOT NULL,
    kind TEXT NOT NULL,
    settings TEXT NOT NULL,  -- JSON
    label TEXT,  -- NULL for one that only answered one-shot questions
    hidden INTEGER NOT NULL DEFAULT 0
);
CREATE UNIQUE INDEX IF NOT EXISTS searchers_by_label ON searchers (label);

-- `picture` identifies the picture, and `source` is its path or recipe. Scanpaths imported without scenes have neither.
CREATE TABLE IF NOT EXISTS trials (
    id INTEGER PRIMARY KEY,
    key TEXT NOT NULL UNIQUE,
    image TEXT NOT NULL,
    target TEXT NOT NULL,
    present INTEGER,
    boxes TEXT NOT NULL,  -- JSON: [[x, y, width, height], ...] in frame pixels
    picture TEXT,
    source TEXT,
    eccentricity TEXT,
    factors TEXT NOT NULL DEFAULT '{}',  -- JSON: names, with a word or a number each
    pixels TEXT  -- a digest of a picture file's pixels, whatever its tags
);
CREATE INDEX IF NOT EXISTS trials_by_name ON trials (image, target);

-- Versions, device and display, which do not split groups.
CREATE TABLE IF NOT EXISTS provenances (
    id INTEGER PRIMARY KEY,
    facts TEXT NOT NULL UNIQUE  -- JSON
);

-- An episode is written as 'interrupted' and gets its outcome with its last step, so a crash needs no repair.
CREATE TABLE IF NOT EXISTS episodes (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    searcher_id INTEGER NOT NULL REFERENCES searchers,
    condition TEXT NOT NULL,
    trial_id INTEGER NOT NULL REFERENCES trials,
    rater TEXT NOT NULL,
    role TEXT NOT NULL,
    provenance_id INTEGER NOT NULL REFERENCES provenances,
    started TEXT,
    outcome TEXT NOT NULL,
    reason TEXT,
    fixations BLOB NOT NULL,  -- little-endian doubles: x, y, x, y, ... in frame pixels
    found_x REAL,
    found_y REAL,
    durations_ms BLOB NOT NULL,  -- little-endian doubles
    response_ms REAL,
    grammar_steps INTEGER NOT NULL,
    factors TEXT NOT NULL DEFAULT '{}',  -- JSON, as for trials
    number INTEGER  -- of the trial in a person's session
);
CREATE UNIQUE INDEX IF NOT EXISTS episodes_once ON episodes (searcher_id, condition, trial_id, rater)
    WHERE role = 'measured' AND outcome != 'interrupted';
CREATE INDEX IF NOT EXISTS episodes_by_group ON episodes (searcher_id, condition);
CREATE INDEX IF NOT EXISTS episodes_by_trial ON episodes (trial_id, searcher_id);

CREATE TABLE IF NOT EXISTS steps (
    episode_id INTEGER NOT NULL REFERENCES episodes ON DELETE CASCADE,
    number INTEGER NOT NULL,  -- of the fixation that it answers
    directive TEXT,
    x REAL,
    y REAL,
    seconds REAL NOT NULL,
    reasoning TEXT NOT NULL,
    answer TEXT NOT NULL,
    needed_grammar INTEGER NOT NULL,
    detail TEXT NOT NULL,  -- JSON
    PRIMARY KEY (episode_id, number)
);

-- To the one-shot questions: `existence` fills `yes`, and `localization` fills `x` and `y`.
CREATE TABLE IF NOT EXISTS answers (
    searcher_id INTEGER NOT NULL REFERENCES searchers,
    trial_id INTEGER NOT NULL REFERENCES trials,
    question TEXT NOT NULL,
    yes INTEGER,
    x REAL,
    y REAL,
    detail TEXT NOT NULL,  -- JSON
    PRIMARY KEY (searcher_id, trial_id, question)
);

-- An excluded participant's pilot and duel episodes stay in the file and out of the measures.
CREATE TABLE IF NOT EXISTS participants (
    id TEXT PRIMARY KEY COLLATE NOCASE,
    number INTEGER,  -- the row of the Latin square; NULL for someone who has not joined this study's pilot
    consented TEXT,
    excluded INTEGER NOT NULL DEFAULT 0,
    reason TEXT  -- for the exclusion
);

-- Pictures that someone was shown without searching them, in Watch or in a replay. A later search is a repeat.
CREATE TABLE IF NOT EXISTS sightings (
    participant TEXT NOT NULL COLLATE NOCASE,
    picture TEXT NOT NULL,
    PRIMARY KEY (participant, picture)
);

-- Study-wide facts: `pilot` is the pilot's design, `shard:<design>:<I>` a shard that was run, `corrected:<trial>` a
-- trial's earlier boxes, and `erased:<hash>` the hashes by which an import knows an erased participant. Those that begin
-- with `local:` may hold paths and addresses, and are never exported or imported.
CREATE TABLE IF NOT EXISTS notes (
    name TEXT PRIMARY KEY,
    value TEXT NOT NULL  -- JSON
);
