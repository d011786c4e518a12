"""Taking walks and names out of the file, with no copy left behind, and without rewriting all of it.

SQLite's `secure_delete` zeroes a deleted row and a freed page. It misses the stale copies that rows leave as they are
moved between pages, which happens on a deletion, or an insertion anywhere but at the end. So:

- The large tables are only appended to, and their rows never move. An erased row is zeroed where it lies.
- The small tables are emptied, which frees all their pages, and filled again.
"""

import re
from collections.abc import Collection, Sequence
from sqlite3 import Connection

from gaitpipe.gallery.names import name_words, redacted, without_parts
from gaitpipe.gallery.schema import CREATE_INDEXES, INDEXES
from gaitpipe.gallery.walks import count_walks, select_walks

LARGE_TABLES = ("packed_walks", "embeddings")
SMALL_TABLES = ("people", "walks", "review_marks")
CACHE_KILOBYTES = 64_000  # so that a rewritten table reaches the disk only once


def erase_walks(database: Connection, walk_ids: Sequence[int]) -> None:
    """Delete walks, and zero their pictures and embeddings. `sweep` must follow in the same transaction."""
    for walk_id in walk_ids:
        database.execute("DELETE FROM walks WHERE id = ?", (walk_id,))
        for table in LARGE_TABLES:
            if database.execute(f"SELECT 1 FROM {table} WHERE walk_id = ?", (walk_id,)).fetchone():
                with database.blobopen(table, "data", walk_id) as blob:
                    blob.write(bytes(len(blob)))


def redact_sources(database: Connection, name: str, own_walk_ids: Collection[int] = ()) -> None:
    """Take a name out of the stored paths, but for walks of people whose own name holds it.

    The walks that were the name's own lose every word with a part of it. A name that is only a number is taken out
    of their paths alone, since files are numbered too.
    """
    like = "%" + re.sub(r"[^a-zA-Z0-9]+", "%", " ".join(name_words(name))) + "%"
    own = {walk for walk_id in own_walk_ids for walk in select_walks(database, "WHERE w.id = ?", walk_id)}
    for walk in own.union(() if name.isdigit() else select_walks(database, "WHERE source LIKE ?", like)):
        if walk.source and redacted(walk.person, name) == walk.person:
            clean = redacted(walk.source, name)
            clean = without_parts(clean, name, but=walk.person) if walk in own else clean
            database.execute("UPDATE walks SET source = ? WHERE id = ?", (clean, walk.id))


def sweep(database: Connection, full: bool = False) -> None:
    """Drop people who have no walk, and clear away every stale copy of a small table's rows, or if `full` of any."""
    database.execute(f"PRAGMA cache_size = -{CACHE_KILOBYTES}")
    for index in INDEXES:  # building one afresh is far quicker than adding to it row by row
        database.execute(f"DROP INDEX {index}")
    for table in SMALL_TABLES:
        _rewrite(database, table, "WHERE id IN (SELECT person_id FROM walks)" if table == "people" else "")
    for statement in CREATE_INDEXES:
        database.execute(statement)
    if full or 2 * count_walks(database) <= database.execute("SELECT count(*) FROM embeddings").fetchone()[0]:
        for table in LARGE_TABLES:  # unless `full`, half of their rows are zeroes by now
            _rewrite(database, table, "WHERE walk_id IN (SELECT id FROM walks)")


def _rewrite(database: Connection, table: str, where: str) -> None:
    database.execute(f"CREATE TEMP TABLE kept AS SELECT * FROM {table} {where} ORDER BY rowid")
    database.execute(f"DELETE FROM {table}")
    database.execute(f"INSERT INTO {table} SELECT * FROM kept")
    database.execute("DROP TABLE kept")
