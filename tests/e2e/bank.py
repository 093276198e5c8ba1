"""Transfers that run in the background of a test, and the audit of what they leave."""

import itertools
import random
import threading
from contextlib import closing

import psycopg2

from harness import connect, execute, query, wait_until

ACCOUNTS = 64
TELLERS = 2
AUDIT = ("SELECT count(*), sum(balance), sum(payments) - (SELECT count(*) FROM ledger)"
         " FROM accounts")
SOUND = [(ACCOUNTS, 0, 0)]


def open_bank(url: str) -> None:
    query(url, "CREATE TABLE accounts (id int PRIMARY KEY, balance int, payments int)",
          "CREATE TABLE ledger (id int PRIMARY KEY)",
          f"INSERT INTO accounts SELECT i, 0, 0 FROM generate_series(0, {ACCOUNTS - 1}) i")


def audit(url: str) -> set[int]:
    """Checks that the money adds up, and returns the transfers in the ledger."""
    totals = query(url, AUDIT)
    assert totals == SOUND, totals
    return {number for number, in query(url, "SELECT id FROM ledger")}


class Transfers:
    """Inside a `with`, tellers move money and add it up. None of them may see an error."""

    def __init__(self, url: str) -> None:
        self.url = url
        self.numbers = itertools.count()
        self.acknowledged: list[int] = []
        self.failures: list[Exception] = []
        self.is_done = threading.Event()
        self.tellers = [threading.Thread(target=self.work, args=(i,)) for i in range(TELLERS)]

    def __enter__(self) -> "Transfers":
        for teller in self.tellers:
            teller.start()
        self.await_progress()
        return self

    def __exit__(self, *_: object) -> None:
        self.is_done.set()
        for teller in self.tellers:
            teller.join()
        assert not self.failures, self.failures

    def await_progress(self) -> None:
        wanted = len(self.acknowledged) + 10
        wait_until(lambda: len(self.acknowledged) >= wanted or self.failures, "transfers commit")

    def work(self, seed: int) -> None:
        chooser = random.Random(seed)
        try:
            with closing(connect(self.url)) as connection:
                while not self.is_done.wait(0.002):
                    number = next(self.numbers)
                    low, high = sorted(chooser.sample(range(ACCOUNTS), 2))  # So never a deadlock.
                    for sql in ("BEGIN",
                                "UPDATE accounts SET balance = balance - 1, payments = payments + 1"
                                f" WHERE id = {low}",
                                f"UPDATE accounts SET balance = balance + 1 WHERE id = {high}",
                                f"INSERT INTO ledger VALUES ({number})", "COMMIT"):
                        execute(connection, sql)
                    self.acknowledged.append(number)
                    if number % 5 == 0:
                        totals = execute(connection, AUDIT)
                        assert totals == SOUND, totals
        except (psycopg2.Error, AssertionError) as error:
            self.failures.append(error)
