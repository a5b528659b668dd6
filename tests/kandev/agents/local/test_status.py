import threading

from kandev.agents.local.status import Status, read_status, status_file

READY = Status("ready", "Ready.", url="http://127.0.0.1:1/v1", key="secret")


def test_a_status_counts_only_while_its_writer_holds_it(home):
    file = status_file("a")
    file.publish(READY)
    assert read_status("local:a") == READY
    assert read_status("local:b").state == "starting"
    file.withdraw()
    assert "ask whoever runs Kandev" in read_status("local:a").sentence
    assert file.last() == READY


def test_the_key_is_for_this_user_alone(home):
    file = status_file("a")
    file.publish(READY)
    assert file.path.stat().st_mode & 0o077 == 0
    assert READY.key not in repr(read_status("local:a"))
    file.withdraw()


def test_a_reader_never_falls_between_two_reports(home):
    file = status_file("a")
    file.publish(READY)
    writer = threading.Thread(target=lambda: [file.publish(READY) for _ in range(300)])
    writer.start()
    seen = {read_status("local:a")}
    while writer.is_alive():
        seen.add(read_status("local:a"))
    file.withdraw()
    assert seen == {READY}
