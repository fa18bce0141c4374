import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

from rag_memory.sessions import RUNNING, Turn

WRITER = """
import sys
from rag_memory.sessions import Turn, open_log
from rag_memory.settings import load_settings

log = open_log(load_settings(sessions_url=sys.argv[1]))
print(flush=True)
sys.stdin.read()
for index in range(int(sys.argv[3])):
    log.append("u", [Turn("s", sys.argv[2], str(index))])
    print(index, flush=True)
"""


def start_writers(url, names, count):
    """Processes that start to append at the same moment, and print the index of each stored turn."""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    writers = [subprocess.Popen([sys.executable, "-c", WRITER, url, name, str(count)], **pipes) for name in names]
    for writer in writers:
        writer.stdout.readline()
    for writer in writers:
        writer.stdin.close()
    return writers


def written(turns, name):
    return [int(turn.answer) for turn in turns if turn.question == name]


def test_a_reader_that_follows_concurrent_threads_misses_no_turn(log):
    def write(name):
        for index in range(0, 30, 2):
            log.append("u", [Turn(name, name, str(index)), Turn(name, name, str(index + 1))])

    seen = []
    with ThreadPoolExecutor(6) as pool:
        jobs = [pool.submit(write, name) for name in "abcdef"]
        finished = False
        while not finished:
            finished = all(job.done() for job in jobs)
            seen += log.turns("u", after=seen[-1].number if seen else 0)
    assert [job.exception() for job in jobs] == [None] * 6
    assert all(written(seen, name) == list(range(30)) for name in "abcdef")


def test_processes_keep_their_order_and_a_killed_one_loses_no_acknowledged_turn(log, url):
    killed, survivor = start_writers(url, "ab", 60)
    with killed, survivor:
        for _ in range(20):
            killed.stdout.readline()
        killed.kill()
        acknowledged = 20 + len(killed.stdout.readlines())
        assert survivor.wait() == 0
    turns = log.turns("u")
    assert written(turns, "a") in (list(range(acknowledged)), list(range(acknowledged + 1)))
    assert written(turns, "b") == list(range(60))


def test_racing_calls_store_and_delete_each_turn_once(log):
    turns = [Turn("s", str(index), "") for index in range(200)]
    with ThreadPoolExecutor(4) as pool:
        assert sum(pool.map(lambda _: log.append("u", turns), range(4))) == 200
        assert [turn.id for turn in log.turns("u")] == [turn.id for turn in turns]
        assert sum(pool.map(lambda _: log.forget("u", 7), range(4))) == 1
        assert sum(pool.map(lambda _: log.delete("u", "s"), range(4))) == 199


def test_a_summary_that_races_a_deletion_never_keeps_the_deleted_text(log):
    def summarise():
        revision = log.revision("u")
        log.save_notes("u", RUNNING, {16: " ".join(turn.question for turn in log.turns("u")).encode()}, revision)

    log.append("u", [Turn("s", f"<{number}>", "") for number in range(1, 17)])
    with ThreadPoolExecutor(3) as pool:
        for number in range(1, 16):
            for job in [pool.submit(summarise), pool.submit(log.forget, "u", number), pool.submit(summarise)]:
                job.result()
            assert not any(f"<{number}>".encode() in note for _, note in log.notes("u", RUNNING))
