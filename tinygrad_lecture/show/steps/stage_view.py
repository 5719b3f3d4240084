"""A run stage by stage: its diagram or its blocks fill in above, and the matrices show below."""

from __future__ import annotations

from ...record.stages import Schedule
from ..blocks import view as block_view
from ..network import grids, sketch, stage_matrices
from ..network import view as network_view
from ..network.diagram import Diagram
from ..network.layer_numbers import Network
from ..options import Options
from ..scene.marks import SLIDE_HEIGHT, Scene, spoiler, stacked
from ..scene.panes import NO_CLOSE_UP, ROOMS, Panes
from ..scene.picture import Drawing

PANEL_ROOM = 420  # of a slide's height, kept for the matrices and the caption


def drawing(schedule: Schedule, options: Options, index: int) -> Drawing:
    """One step's picture."""
    shown = range(index, index + 1)
    if schedule.run.is_chain:
        net, diagram = _chain(schedule, shown, options)
        scene = _with_legend(diagram) if diagram else sketch.strip(net, schedule, shown)
        description = f"Backpropagation through a {net.shape} network, stage by stage."
        above = Drawing(scene, description, *network_view.skeleton(net, diagram, index))
    else:
        above = block_view.of_steps(schedule, shown, options)
    room = max(above.scene.width, ROOMS[0].width)
    parts = [above.scene, Scene([], room, 0)]
    for matrices in stage_matrices.of_steps(schedule, shown, options):
        parts += [matrices.scene(room), spoiler(grids.shade_key(matrices.net.scales, room))]
    return above._replace(scene=stacked(parts, 14, centred=True))


def panes(schedule: Schedule, options: Options, shown: range) -> Panes:
    """The overview and the matrices apart, each in several sizes."""
    if schedule.run.is_chain:
        net, diagram = _chain(schedule, shown, options)
        overviews = [_with_legend(diagram)] if diagram and diagram.pills else []
        overviews += sketch.overviews(net, schedule, shown, diagram)
        above = Panes(f"A {net.shape} network", overviews)
    else:
        above = block_view.panes(schedule, shown, options)._replace(cost=NO_CLOSE_UP)
    each = stage_matrices.of_steps(schedule, shown, options)
    return above._replace(close_ups=[matrices.close_up() for matrices in each])


def _chain(schedule: Schedule, shown: range, options: Options) -> tuple[Network, Diagram | None]:
    options.refuse("a stepper, which goes through every layer", "layers")
    net = Network.of(schedule.run, options)
    return net, network_view.best_diagram(net, SLIDE_HEIGHT - PANEL_ROOM, schedule, shown)


def _with_legend(diagram: Diagram) -> Scene:
    legend = network_view.legend(diagram, max(diagram.width, 760))
    return stacked([diagram.scene(), legend], 6, centred=True)
