"""A table of what each node sends, and which nodes are gateways."""

import numpy as np

from wavefair.core.files import FilePath
from wavefair.formats.networks.link_table import read_node_table
from wavefair.formats.networks.listing import NODE_ID


def read_demands(path: FilePath) -> tuple[dict[str, float], list[str]]:
    """Return the demands by node id and the gateways, from `id`, `demand` and `gateway` columns.

    A node whose demand is empty is left out. `gateway` is optional, and holds 1 or 0.
    """
    rows = read_node_table(path)
    ids, node = rows.ids(rows.index(*NODE_ID))
    names = np.array(ids, object)[node[:, 0]]
    is_first = np.isin(np.arange(len(rows)), np.unique(node, return_index=True)[1])
    rows.require(is_first, rows.index(*NODE_ID), "an earlier row has that id, so merge the two")
    demands, is_given = rows.numbers(column := rows.index("demand")), rows.column(column) > 0
    is_good = ~is_given | (np.isfinite(demands) & (demands >= 0))
    rows.require(is_good, column, "give a finite number of at least 0")
    flag = rows.find("gateway", "is_gateway")
    gateways = [] if flag is None else names[rows.flags(flag, if_empty=False)].tolist()
    return dict(zip(names[is_given], demands[is_given].tolist(), strict=True)), gateways
