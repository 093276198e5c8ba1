"""Large requests that would not fit in memory together wait their turn."""

import threading
from concurrent.futures import ThreadPoolExecutor

import wire
from harness import SystemTest

VALUES = 12_000
LONG_LIST = f"SELECT count(*) FROM numbers WHERE n IN ({','.join(map(str, range(VALUES)))})"


class Turns(SystemTest):
    shape = "1x1x2"
    settings = ("memory_limit=64MB",)

    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        cls.system.query("CREATE TABLE numbers AS SELECT generate_series(-5, 30000) n")

    def ask(self, *requests):
        with wire.signed_in(self.system.url) as client:
            return [answer for request in requests for answer in client.ask(*request)]

    def assert_many_count(self, *requests):
        with ThreadPoolExecutor(16) as pool:
            for answers in pool.map(lambda _: self.ask(*requests), range(16)):
                self.assertEqual(answers.count((str(VALUES).encode(),)), len(requests), answers)

    def test_long_statements_are_planned_in_turn(self):
        self.assert_many_count([wire.query(LONG_LIST)])

    def test_a_long_unnamed_statement_runs_again_without_keeping_its_tree(self):
        run = [wire.bind(), wire.execute(), wire.SYNC]
        self.assert_many_count([wire.parse(LONG_LIST), *run], run)

    def test_a_short_unnamed_statement_beside_a_long_one_still_ends_a_failed_block(self):
        answers = self.ask([wire.query("BEGIN")],
                           [wire.parse("ROLLBACK"), wire.parse(LONG_LIST + "+", "l"), wire.SYNC],
                           [wire.bind(), wire.execute(), wire.SYNC])
        self.assertEqual(answers[-5:], ["E 42601", "Z E", "2", "C ROLLBACK", "Z I"])

    def test_large_messages_are_read_in_turn(self):
        size, have_begun = 4_000_000, threading.Barrier(24, timeout=wire.PATIENCE_SECONDS)
        request = wire.parse("SELECT length($1)") + wire.bind(b"x" * size) + wire.execute()

        def measure(_):
            with wire.signed_in(self.system.url) as client:
                client.send(request[:1000])
                have_begun.wait()
                return client.ask(request[1000:], wire.SYNC)

        with ThreadPoolExecutor(have_begun.parties) as pool:
            for answers in pool.map(measure, range(have_begun.parties)):
                self.assertIn((str(size).encode(),), answers)

    def test_a_client_that_keeps_its_turn_holds_up_nobody_for_good(self):
        with wire.signed_in(self.system.url) as stalled:
            stalled.ask(wire.parse(LONG_LIST), wire.FLUSH, until="1")
            self.assertEqual(self.system.query(LONG_LIST), [(VALUES,)])

    def test_a_timeout_ends_either_wait_and_the_connection_goes_on(self):
        padded = wire.query("SELECT 1 -- " + "x" * 3_000_000)
        for waiting in (wire.query(LONG_LIST), padded):
            with wire.signed_in(self.system.url) as stalled, \
                    wire.signed_in(self.system.url) as client:
                client.ask(wire.query("SET statement_timeout = 50"))
                stalled.ask(wire.parse(LONG_LIST + " -- " + "x" * 300_000), wire.FLUSH, until="1")
                self.assertEqual(client.ask(waiting), ["E 57014", "Z I"])
                self.assertIn("C RESET", client.ask(wire.query("RESET statement_timeout")))
                stalled.ask(wire.SYNC)
