"""A slotframe as one C file for Contiki-NG."""

import re
from collections.abc import Hashable, Iterable, Iterator
from itertools import accumulate, groupby
from typing import TYPE_CHECKING

from wavefair.core.limits import check_limit

if TYPE_CHECKING:
    from wavefair.links.traffic.next_hops import Route
    from wavefair.links.verbs.tsch import Slotframe

MAX_C_NODES = 65_535

_OWN_QUEUES = 2  # of the neighbour table, for beacons and broadcasts

_OPENING = """\
/* TSCH cells for Contiki-NG, written by wavefair (format version 1).
 * Planned for a hopping sequence of {hopping_length} channels. */

#include <stddef.h>
#include <stdint.h>

#include "contiki.h"
#include "net/mac/tsch/tsch.h"
#include "net/nbr-table.h"

#define WAVEFAIR_NUM_NODES {num_nodes}
#define WAVEFAIR_SLOTFRAME_LENGTH {length}
#define WAVEFAIR_CHANNEL_OFFSETS {offsets}
#define WAVEFAIR_ANY_GATEWAY 0xffff

#if defined(TSCH_SCHEDULE_MAX_LINKS) && TSCH_SCHEDULE_MAX_LINKS < {most_cells}
#error "Set TSCH_SCHEDULE_CONF_MAX_LINKS to at least {most_cells}."
#endif
#if defined(TSCH_SCHEDULE_WITH_6TISCH_MINIMAL) && TSCH_SCHEDULE_WITH_6TISCH_MINIMAL
#error "Set TSCH_SCHEDULE_CONF_WITH_6TISCH_MINIMAL to 0, or joining replaces these cells."
#endif
#if defined(TSCH_PACKET_EB_WITH_SLOTFRAME_AND_LINK) && TSCH_PACKET_EB_WITH_SLOTFRAME_AND_LINK
#error "Set TSCH_PACKET_CONF_EB_WITH_SLOTFRAME_AND_LINK to 0, or joining erases these cells."
#endif
#if defined(NBR_TABLE_MAX_NEIGHBORS) && NBR_TABLE_MAX_NEIGHBORS < {most_queues}
#error "Set NBR_TABLE_CONF_MAX_NEIGHBORS to at least {most_queues}, or some cells get no queue."
#endif
/* The preprocessor cannot measure an array, so a negative size stops the build. */
typedef char TSCH_CONF_DEFAULT_HOPPING_SEQUENCE_needs_{offsets}_channels
  [sizeof(TSCH_DEFAULT_HOPPING_SEQUENCE) >= WAVEFAIR_CHANNEL_OFFSETS ? 1 : -1];

/* Replace the schedule with the cells of `node`, a place in wavefair_node_ids.
 * `addresses` holds every node's link-layer address, in that same order.
 * Returns 1 on success, and 0 on failure or on a hopping sequence that breaks the frame. */
int wavefair_install(uint16_t node, const linkaddr_t *addresses);

/* The node to which `node` sends a packet for `target`, or -1 if the plan has none.
 * `from_gateways` is set for the packets of a downlink.
 * Where a flow is split, `draw` picks the branch: pass random_rand(). */
int32_t wavefair_next_hop(uint16_t node, uint16_t target, int from_gateways, uint16_t draw);

struct wavefair_hop {{
  uint16_t target;
  uint16_t next_hop;
  uint16_t last_draw;
  uint8_t from_gateways;
}};

struct wavefair_cell {{
  uint16_t timeslot;
  uint16_t neighbour;
  uint8_t channel_offset;
  uint8_t options;
}};
"""

_FUNCTIONS = """
int32_t
wavefair_next_hop(uint16_t node, uint16_t target, int from_gateways, uint16_t draw)
{
  uint32_t i;

  if(node >= WAVEFAIR_NUM_NODES) {
    return -1;
  }
  for(i = first_hop[node]; i < first_hop[node + 1]; i++) {
    if(hops[i].target == target && hops[i].from_gateways == (from_gateways != 0) &&
       draw <= hops[i].last_draw) {
      return hops[i].next_hop;
    }
  }
  return -1;
}

/* Every cell must visit the whole sequence, and no two offsets may meet on a channel. */
static int
suits_frame(const uint8_t *sequence, uint16_t length)
{
  uint16_t i, offset;

  for(i = 0; i < length; i++) {
    if(i > 0 && length % (i + 1) == 0 && WAVEFAIR_SLOTFRAME_LENGTH % (i + 1) == 0) {
      return 0;
    }
    for(offset = 1; offset < WAVEFAIR_CHANNEL_OFFSETS; offset++) {
      if(sequence[i] == sequence[(i + offset) % length]) {
        return 0;
      }
    }
  }
  return 1;
}

int
wavefair_install(uint16_t node, const linkaddr_t *addresses)
{
  struct tsch_slotframe *slotframe;
  uint32_t i;

  /* The second sequence is the one that a node learnt on joining. Until then it is empty. */
  if(!suits_frame(TSCH_DEFAULT_HOPPING_SEQUENCE, sizeof(TSCH_DEFAULT_HOPPING_SEQUENCE)) ||
     !suits_frame(tsch_hopping_sequence, tsch_hopping_sequence_length.val)) {
    return 0;
  }
  if(node >= WAVEFAIR_NUM_NODES || !tsch_schedule_remove_all_slotframes()) {
    return 0;
  }
  slotframe = tsch_schedule_add_slotframe(0, WAVEFAIR_SLOTFRAME_LENGTH);
  if(slotframe == NULL) {
    return 0;
  }
  for(i = first_cell[node]; i < first_cell[node + 1]; i++) {
    const struct wavefair_cell *cell = &cells[i];
    int is_shared = cell->options & LINK_OPTION_SHARED;

    if(tsch_schedule_add_link(slotframe, cell->options,
                              is_shared ? LINK_TYPE_ADVERTISING : LINK_TYPE_NORMAL,
                              is_shared ? &tsch_broadcast_address : &addresses[cell->neighbour],
                              cell->timeslot, cell->channel_offset, 1) == NULL) {
      return 0;
    }
  }
  return 1;
}
"""

_OPTIONS = {
    "TX": "LINK_OPTION_TX",
    "RX": "LINK_OPTION_RX",
    "SHARED": "LINK_OPTION_TX | LINK_OPTION_RX | LINK_OPTION_SHARED | LINK_OPTION_TIME_KEEPING",
}


def c_lines(slotframe: "Slotframe") -> Iterator[str]:
    """Yield the source. Ids appear only inside string literals, never in comments."""
    check_limit("nodes", len(slotframe.cells), MAX_C_NODES, "Write the cells as JSON.")
    number = {node: place for place, node in enumerate(slotframe.cells)}
    sizes = list(map(len, slotframe.cells.values()))
    receivers = (
        {cell.neighbour for cell in own if cell.option == "TX"} for own in slotframe.cells.values()
    )
    yield _OPENING.format(
        hopping_length=slotframe.hopping_length,
        num_nodes=len(number),
        length=slotframe.length,
        most_cells=max(sizes),
        most_queues=_OWN_QUEUES + max(map(len, receivers)),
        offsets=1 + max(cell.channel_offset for own in slotframe.cells.values() for cell in own),
    )
    yield "\nconst char *const wavefair_node_ids[WAVEFAIR_NUM_NODES] = {\n"
    yield from (f"  {_literal(str(node))}, /* {place} */\n" for node, place in number.items())
    yield "};\n\nstatic const struct wavefair_cell cells[] = {\n"
    for place, cells in enumerate(slotframe.cells.values()):
        yield f"  /* node {place} */\n"
        for slot, channel, option, neighbour in cells:
            yield f"  {{ {slot}, {number.get(neighbour, 0)}, {channel}, {_OPTIONS[option]} }},\n"
    yield "};\n"
    yield from _starts("first_cell", sizes)
    yield "\nstatic const struct wavefair_hop hops[] = {\n"
    for routes in slotframe.routes.values():
        yield from _hops(routes, number)
    yield "  { 0, 0, 0, 0 } /* unused: C has no empty arrays */\n};\n"
    yield from _starts("first_hop", map(len, slotframe.routes.values()))
    yield _FUNCTIONS


def _hops(routes: list["Route"], number: dict[Hashable, int]) -> Iterator[str]:
    """Give each branch of a route its share of the 16-bit draws."""

    def key(route: "Route") -> tuple[int, bool]:
        return number.get(route.target, MAX_C_NODES), route.from_gateways

    for (target, from_gateways), group in groupby(sorted(routes, key=key), key):
        branches = list(group)
        ends = list(accumulate(route.share for route in branches))
        for route, end in zip(branches, ends, strict=True):
            last_draw = round(0xFFFF * end / ends[-1])
            yield f"  {{ {target}, {number[route.next_hop]}, {last_draw}, {from_gateways:d} }},\n"


def _starts(name: str, sizes: Iterable[int]) -> Iterator[str]:
    yield f"\nstatic const uint32_t {name}[WAVEFAIR_NUM_NODES + 1] = {{\n"
    yield from (f"  {start},\n" for start in accumulate(sizes, initial=0))
    yield "};\n"


def _literal(text: str) -> str:
    # Octal escapes end after three digits, whereas hexadecimal ones swallow the next letter.
    data = text.encode(errors="backslashreplace")
    return '"' + re.sub(rb"[^\w .:-]", lambda byte: b"\\%03o" % byte[0][0], data).decode() + '"'
