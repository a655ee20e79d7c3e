-- For wrk with one thread: posts each line of a file once, and then prints the seconds that took
-- and the replies. A fixed duration would not count the work that is in hand at its end.
local ffi = require("ffi")
ffi.cdef [[
    struct timespec { long seconds, nanoseconds; };
    int clock_gettime(int clock, struct timespec *now);
]]
local MONOTONIC, NEVER_MS = 1, 3600 * 1000

local function now()
    local time = ffi.new("struct timespec")
    ffi.C.clock_gettime(MONOTONIC, time)
    return tonumber(time.seconds) + tonumber(time.nanoseconds) / 1e9
end

local requests, replies = {}, {}
local allowed, sent, started = 0, 0, nil

function init(args)
    for body in io.lines(args[1]) do
        requests[#requests + 1] = wrk.format("POST", nil, nil, body)
    end
end

-- Comes before each request.
function delay()
    started = started or now()
    allowed = allowed + 1
    return allowed <= #requests and 0 or NEVER_MS
end

function request()
    sent = sent + 1
    return requests[sent % #requests + 1]
end

function response(_, _, body)
    replies[#replies + 1] = body:gsub("\n", "")
    if #replies == #requests then
        io.write("seconds ", now() - started, "\n", table.concat(replies, "\n"), "\n")
        os.exit(0)
    end
end
