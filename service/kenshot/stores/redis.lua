-- The steps that must be atomic, in one script so that they share the names of their keys.
-- KEYS[1] is an episode's hash. ARGV is the step's name, the episode's key and the step's own.

local episode, step, key = KEYS[1], ARGV[1], ARGV[2]
local entries, log, copies = episode .. ":supports", episode .. ":log", episode .. ":copies"
local prepared, fingerprints = episode .. ":prepared", episode .. ":fingerprints"
local history = episode .. ":history"
local history_records, history_copies = history .. ":records", history .. ":copies"
-- The sorted sets give a change's position, which is the weight of it and all before it.
local changes = episode .. ":changes"
local change_records, reversals = changes .. ":records", changes .. ":reversals"
local idempotency_keys, answers = changes .. ":idempotency-keys", changes .. ":answers"
local held_copies, held_history = episode .. ":held:copies", episode .. ":held:history"
local held_history_records = held_history .. ":records"
local held_history_copies = held_history .. ":copies"
local change_times = "kenshot:changes"
local index, expiry, staged = "kenshot:episodes", "kenshot:expiry", "kenshot:staged"

local function features(fingerprint)
  return episode .. ":features:" .. fingerprint
end

local function is_at(version)
  return (redis.call("HGET", episode, "version") or "") == version
end

-- How a copy or a change is named in a set that all episodes share.
local function with_key(id)
  return key .. " " .. id
end

-- To be called after a step's first write, which a full Redis must not refuse.
local function note_deletions(count)
  if count > 0 then
    redis.call("INCR", "kenshot:deletions")
  end
end

local function drop_copies(copy_ids)
  local all_fingerprints = redis.call("SMEMBERS", fingerprints)
  for _, copy_id in ipairs(copy_ids) do
    redis.call("HDEL", copies, copy_id)
    for _, fingerprint in ipairs(all_fingerprints) do
      redis.call("HDEL", features(fingerprint), copy_id)
    end
  end
  if redis.call("EXISTS", copies) == 0 then
    redis.call("DEL", fingerprints)
  end
  note_deletions(#copy_ids)
end

local function drop_entries()
  local adopted = {}
  for _, copy_id in ipairs(redis.call("HKEYS", copies)) do
    if not redis.call("ZSCORE", staged, with_key(copy_id)) then
      adopted[#adopted + 1] = copy_id
    end
  end
  redis.call("UNLINK", entries)
  drop_copies(adopted)
end

local function cut_history(length)
  local ids = redis.call("ZRANGE", history, 0, -1 - length)
  for _, id in ipairs(ids) do
    redis.call("ZREM", history, id)
    redis.call("HDEL", history_copies, id)
    redis.call("HDEL", history_records, id)
  end
  return #ids
end

local function take_history(other)
  note_deletions(redis.call("UNLINK", history, history_records, history_copies))
  for _, part in ipairs({":history", ":history:records", ":history:copies"}) do
    if redis.call("EXISTS", other .. part) == 1 then
      redis.call("RENAME", other .. part, episode .. part)
    end
  end
end

local function take_up_to(set, last_position)
  local ids = redis.call("ZRANGEBYSCORE", set, "-inf", last_position)
  redis.call("ZREMRANGEBYSCORE", set, "-inf", last_position)
  return ids
end

local function forget_changes(last_position)
  for _, id in ipairs(take_up_to(changes, last_position)) do
    redis.call("HDEL", answers, redis.call("HGET", idempotency_keys, id) or "")
    for _, hash in ipairs({change_records, reversals, idempotency_keys}) do
      redis.call("HDEL", hash, id)
    end
    redis.call("ZREM", change_times, with_key(id))
  end
  local queries = take_up_to(held_history, last_position)
  for _, id in ipairs(queries) do
    redis.call("HDEL", held_history_records, id)
    redis.call("HDEL", held_history_copies, id)
  end
  note_deletions(#queries)
  drop_copies(take_up_to(held_copies, last_position))
end

local function move_query(id, from, to, score)
  if redis.call("ZREM", from, id) == 1 then
    redis.call("ZADD", to, score, id)
    for _, part in ipairs({":records", ":copies"}) do
      redis.call("HSET", to .. part, id, redis.call("HGET", from .. part, id) or "")
      redis.call("HDEL", from .. part, id)
    end
  end
end

local function keep_change(change)
  local kept, last = change.kept, redis.call("ZRANGE", changes, -1, -1, "WITHSCORES")[2]
  local position = (last or 0) + (kept and kept.weight or 0)
  for _, copy_id in ipairs(change.released) do
    redis.call("ZADD", held_copies, position, copy_id)
  end
  for _, id in ipairs(change.restored_queries) do
    move_query(id, held_history, history, 0)
  end
  for _, id in ipairs(change.removed_queries) do
    move_query(id, history, held_history, position)
  end
  if kept then
    redis.call("ZADD", changes, position, kept.id)
    redis.call("ZADD", change_times, kept.made_at, with_key(kept.id))
    redis.call("HSET", change_records, kept.id, kept.record)
    redis.call("HSET", reversals, kept.id, kept.reversal)
    if kept.idempotency_key ~= "" then
      redis.call("HSET", idempotency_keys, kept.id, kept.idempotency_key)
      redis.call("HSET", answers, kept.idempotency_key, kept.answer)
    end
  end
  forget_changes(kept and position - change.weight_limit - 1 or position)
end

local function touched_since(version)
  local touched = {}
  if is_at(version) then
    return touched
  end
  for _, entry in ipairs(redis.call("LRANGE", log, 0, -1)) do
    local words = string.gmatch(entry, "%S+")
    local previous = words()
    for id in words do
      touched[id] = true
    end
    if previous == version then
      return touched
    end
  end
end

local steps = {}

function steps.update()
  local record = redis.call("HGET", episode, "record")
  if not record then
    return false
  end
  local touched = touched_since(ARGV[3])
  if not touched then
    return {record, redis.call("HVALS", entries), false}
  end
  local ids, found = {}, {}
  for id in pairs(touched) do
    ids[#ids + 1] = id
    found[#found + 1] = redis.call("HGET", entries, id) or nil
  end
  return {record, found, ids}
end

function steps.episodes()
  local rows = {}
  local listed = redis.call("ZRANGEBYLEX", index, "(" .. key, "(" .. ARGV[3], "LIMIT", 0, ARGV[4])
  for _, other in ipairs(listed) do
    local record = redis.call("HGET", "kenshot:{" .. other .. "}", "record")
    rows[#rows + 1] = record and {other, record} or nil
  end
  return rows
end

function steps.commit()
  local change = cjson.decode(ARGV[3])
  if not is_at(change.previous) then
    return 0
  end
  for _, copy_id in ipairs(change.adopted) do
    local is_free = redis.call("ZSCORE", staged, with_key(copy_id))
      or redis.call("ZSCORE", held_copies, copy_id)
    if not is_free or redis.call("HEXISTS", copies, copy_id) == 0 then
      return 0
    end
  end
  if change.history_from ~= "" and redis.call("EXISTS", change.history_from) == 0 then
    return 0
  end
  -- A full Redis refuses a script only at its first write, and never one that frees memory. So no
  -- change is half applied, and one that adds no picture and no episode goes through.
  local puts, removes = next(change.put) ~= nil, #change.removed > 0
  if change.previous ~= "" and (removes or not puts) then
    redis.call("HDEL", episode, "record")
  end
  redis.call("HSET", episode, "version", change.version, "record", change.record)
  if change.alters_content then
    redis.call("UNLINK", prepared)
  end
  if change.clears then
    drop_entries()
  end
  if change.history_from ~= "" then
    take_history(change.history_from)
  end
  redis.call("ZADD", index, 0, key)
  if change.expires_at == "" then
    redis.call("ZREM", expiry, key)
  else
    redis.call("ZADD", expiry, change.expires_at, key)
  end
  for _, id in ipairs(change.removed) do
    redis.call("HDEL", entries, id)
  end
  for slot, record in pairs(change.put) do
    redis.call("HSET", entries, slot, record)
  end
  for _, copy_id in ipairs(change.adopted) do
    redis.call("ZREM", staged, with_key(copy_id))
    redis.call("ZREM", held_copies, copy_id)
  end
  keep_change(change)
  note_deletions(cut_history(change.keep_queries))
  if change.log_entry == "" then
    redis.call("UNLINK", log)
  else
    redis.call("LPUSH", log, change.log_entry)
    redis.call("LTRIM", log, 0, change.log_length - 1)
  end
  return 1
end

function steps.delete()
  if not is_at(ARGV[3]) then
    return 0
  end
  for _, fingerprint in ipairs(redis.call("SMEMBERS", fingerprints)) do
    redis.call("UNLINK", features(fingerprint))
  end
  redis.call("UNLINK", episode, entries, log, prepared, fingerprints)
  note_deletions(redis.call("UNLINK", copies, history, history_records, history_copies))
  forget_changes("+inf")
  redis.call("ZREM", index, key)
  redis.call("ZREM", expiry, key)
  return 1
end

-- Each picture is its copy's id, the copy, a count, and that many fingerprints with features.
function steps.stage()
  local now, at = ARGV[3], 4
  while at <= #ARGV do
    local copy_id, last = ARGV[at], at + 2 + 2 * ARGV[at + 2]
    redis.call("HSET", copies, copy_id, ARGV[at + 1])
    redis.call("ZADD", staged, now, with_key(copy_id))
    for pair = at + 3, last, 2 do
      redis.call("HSET", features(ARGV[pair]), copy_id, ARGV[pair + 1])
      redis.call("SADD", fingerprints, ARGV[pair])
    end
    at = last + 1
  end
end

function steps.unstage()
  local unadopted = {}
  for at = 3, #ARGV do
    if redis.call("ZREM", staged, with_key(ARGV[at])) == 1 then
      unadopted[#unadopted + 1] = ARGV[at]
    end
  end
  drop_copies(unadopted)
end

function steps.add_features()
  local fingerprint, command = ARGV[3], ARGV[4]
  for at = 5, #ARGV, 2 do
    if redis.call("HEXISTS", copies, ARGV[at]) == 1 then
      redis.call(command, features(fingerprint), ARGV[at], ARGV[at + 1])
      redis.call("SADD", fingerprints, fingerprint)
    end
  end
end

function steps.prune_features()
  local count, kept = 0, {}
  for at = 3, #ARGV do
    kept[ARGV[at]] = true
  end
  for _, fingerprint in ipairs(redis.call("SMEMBERS", fingerprints)) do
    if not kept[fingerprint] then
      count = count + redis.call("HLEN", features(fingerprint))
      redis.call("UNLINK", features(fingerprint))
      redis.call("SREM", fingerprints, fingerprint)
    end
  end
  return count
end

function steps.put_prepared()
  if is_at(ARGV[3]) then
    redis.call("HSET", prepared, ARGV[4], ARGV[5])
  end
end

function steps.add_history()
  if not is_at(ARGV[3]) then
    return 0
  end
  for at = 5, #ARGV, 3 do
    redis.call("ZADD", history, 0, ARGV[at])
    redis.call("HSET", history_records, ARGV[at], ARGV[at + 1])
    redis.call("HSET", history_copies, ARGV[at], ARGV[at + 2])
  end
  cut_history(ARGV[4]) -- Not noted, or a busy history would keep Redis rewriting its file.
  return 1
end

function steps.changes()
  local records = {}
  for at, id in ipairs(redis.call("ZREVRANGE", changes, 0, -1)) do
    records[at] = redis.call("HGET", change_records, id) or ""
  end
  return records
end

function steps.forget_changes()
  forget_changes("+inf")
end

function steps.forget_changes_up_to()
  redis.call("ZREM", change_times, with_key(ARGV[3]))
  forget_changes(redis.call("ZSCORE", changes, ARGV[3]) or "-inf")
end

return steps[step]()
