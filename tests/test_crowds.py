"""The false-match rate in a gallery of many people, each enrolled from many views."""

from gaitpipe import Model, Walk
from gaitpipe.config import DEFAULTS
from gaitpipe.matching.matcher import Matcher
from gaitpipe.simulation.geis import simulate_gei
from gaitpipe.simulation.people import Person

VIEWS = range(0, 181, 18)


def walk_of(seed, view):
    return Walk(simulate_gei(Person.seeded(seed), view, walk=seed + view))


def test_a_crowd_seen_from_every_side_lends_few_names():
    model, rows = Model.builtin(), [(seed, view) for seed in range(60) for view in VIEWS]
    embeddings = model.embed_walks([walk_of(*row) for row in rows])
    matcher = Matcher(model, [str(seed) for seed, _ in rows], range(len(rows)), embeddings)
    strangers = [walk_of(10**5 + n, VIEWS[n % len(VIEWS)]) for n in range(500)]
    assert sum(bool(matcher.match(walk, DEFAULTS.matching).person) for walk in strangers) <= 9
