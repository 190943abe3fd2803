"""Holds a reported rank against the books that its program kept (programs/books.h)."""

import json
from pathlib import Path

PEER_FIELDS = ["messages_sent", "bytes_sent", "messages_received", "bytes_received"]


def totals(rank):
    """Calls, bytes sent and bytes received, by function."""
    return {
        name: (function["calls"], function["bytes_sent"], function["bytes_received"])
        for name, function in rank["functions"].items()
        if function["calls"]
    }


def traffic(rank):
    """The values of `PEER_FIELDS`, by peer, for the peers that have any."""
    peers = {name: tuple(peer[key] for key in PEER_FIELDS) for name, peer in rank["peers"].items()}
    return {name: values for name, values in peers.items() if any(values)}


def assert_agrees_with_books(ranks):
    assert len(ranks) == len(list(Path().glob("books.*.json"))) > 0
    for rank in ranks:
        books = json.loads(Path(f"books.{rank['rank']}.json").read_text())
        assert totals(rank) == totals(books)
        assert traffic(rank) == traffic(books)

        counters, peers = rank["counters"], books["peers"].values()
        for counter, field in [
            ("OMPI_SPC_BYTES_SENT_USER", "bytes_sent"),
            ("OMPI_SPC_BYTES_RECEIVED_USER", "bytes_received"),
            ("OMPI_SPC_P2P_MESSAGE_SIZE", "messages_sent"),
        ]:
            assert counters[counter] == sum(peer[field] for peer in peers), counter
        assert counters["SPC_POSTED_RECEIVES"] == 0
        for name, (calls, _, _) in totals(books).items():
            # Open MPI's list has a counter for only some functions.
            counter = name.upper().replace("MPI_", "OMPI_SPC_")
            assert counters.get(counter, calls) == calls, counter
