"""A slotframe as one C file for Contiki-NG."""

import re
from collections.abc import Iterator
from itertools import accumulate
from typing import TYPE_CHECKING

from wavefair.core.limits import check_limit

if TYPE_CHECKING:
    from wavefair.links.verbs.tsch import Slotframe

MAX_C_NODES = 65_535

_OPENING = """\
/* TSCH cells for Contiki-NG, written by wavefair (format version 1).
 * Planned for a hopping sequence of {hopping_length} channels. */

#include <stddef.h>
#include <stdint.h>

#include "contiki.h"
#include "net/mac/tsch/tsch.h"

#define WAVEFAIR_NUM_NODES {num_nodes}
#define WAVEFAIR_SLOTFRAME_LENGTH {length}

#if defined(TSCH_SCHEDULE_MAX_LINKS) && TSCH_SCHEDULE_MAX_LINKS < {most_cells}
#error "Set TSCH_SCHEDULE_CONF_MAX_LINKS to at least {most_cells}."
#endif
#if defined(TSCH_SCHEDULE_WITH_6TISCH_MINIMAL) && TSCH_SCHEDULE_WITH_6TISCH_MINIMAL
#error "Set TSCH_SCHEDULE_CONF_WITH_6TISCH_MINIMAL to 0, or joining replaces these cells."
#endif

/* Replace the schedule with the cells of `node`, a place in wavefair_node_ids.
 * `addresses` holds every node's link-layer address, in that same order.
 * Returns 1 on success and 0 on failure. */
int wavefair_install(uint16_t node, const linkaddr_t *addresses);

struct wavefair_cell {{
  uint16_t timeslot;
  uint16_t neighbour;
  uint8_t channel_offset;
  uint8_t options;
}};
"""

_INSTALL = """
int
wavefair_install(uint16_t node, const linkaddr_t *addresses)
{
  struct tsch_slotframe *slotframe;
  uint32_t i;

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
    yield _OPENING.format(
        hopping_length=slotframe.hopping_length,
        num_nodes=len(number),
        length=slotframe.length,
        most_cells=max(sizes),
    )
    yield "\nconst char *const wavefair_node_ids[WAVEFAIR_NUM_NODES] = {\n"
    yield from (f"  {_literal(str(node))}, /* {place} */\n" for node, place in number.items())
    yield "};\n\nstatic const struct wavefair_cell cells[] = {\n"
    for place, cells in enumerate(slotframe.cells.values()):
        yield f"  /* node {place} */\n"
        for slot, channel, option, neighbour in cells:
            yield f"  {{ {slot}, {number.get(neighbour, 0)}, {channel}, {_OPTIONS[option]} }},\n"
    yield "};\n\nstatic const uint32_t first_cell[WAVEFAIR_NUM_NODES + 1] = {\n"
    yield from (f"  {start},\n" for start in accumulate(sizes, initial=0))
    yield "};\n" + _INSTALL


def _literal(text: str) -> str:
    # Octal escapes end after three digits, whereas hexadecimal ones swallow the next letter.
    data = text.encode(errors="backslashreplace")
    return '"' + re.sub(rb"[^\w .:-]", lambda byte: b"\\%03o" % byte[0][0], data).decode() + '"'
