-- Makes cgrec.profile span the cluster that the servers' remote_servers call cgrec. Run it once on
-- every shard, after tables.sql.
--
-- FINAL sees one shard at a time, so all copies of a recording must go to the same one, whichever
-- server they are sent to. Never insert into cgrec.shard itself.

RENAME TABLE cgrec.profile TO cgrec.shard;  -- noqa: PRS

CREATE TABLE cgrec.profile AS cgrec.shard
ENGINE = Distributed(cgrec, cgrec, shard, sipHash64(recording));
