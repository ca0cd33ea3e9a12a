"""Running a query so that the user's transaction, or the lack of one, is left as it was."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any

from frametree.sql.dialects import Dialect
from frametree.sql.reading.drivers import Driver, Result


def run_without_trace(connection: Any, driver: Driver, dialect: Dialect, sql: str) -> Result:
    """A transaction that the query opens is rolled back, and one that was open survives it."""

    def end_own_transaction() -> None:
        # Some drivers refuse to roll back when there is nothing to end.
        if driver.in_transaction is None or driver.in_transaction(connection):
            connection.rollback()

    def return_to_savepoint() -> None:
        driver.run(connection, "ROLLBACK TO SAVEPOINT frametree")
        driver.run(connection, "RELEASE SAVEPOINT frametree")

    if _is_known_to_be_idle(connection, driver, dialect):
        with _undone(end_own_transaction):
            return driver.run(connection, sql)
    if dialect.needs_savepoint and driver.in_transaction:
        driver.run(connection, "SAVEPOINT frametree")
        with _undone(return_to_savepoint):
            return driver.run(connection, sql)
    return driver.run(connection, sql)


def _is_known_to_be_idle(connection: Any, driver: Driver, dialect: Dialect) -> bool:
    """In any doubt it is not, since a rollback could lose the user's work."""
    if driver.in_transaction:
        return not driver.in_transaction(connection)
    if dialect.transaction_test is None:
        return False
    try:
        rows = driver.run(connection, dialect.transaction_test).rows
    except Exception:
        return False
    return not (rows and rows[0][0])


@contextmanager
def _undone(undo: Callable[[], object]) -> Iterator[None]:
    try:
        yield
    except BaseException:
        with suppress(Exception):  # If the connection is lost, the first error says why.
            undo()
        raise
    undo()
