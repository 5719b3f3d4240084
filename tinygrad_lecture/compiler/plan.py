"""Writing the forward and backward passes of a schedule as instructions.

Going forward, each group leaves its values and local slopes in rows. Going back, a node's gradient
is the sum of upstream × local over its readers, and each of them has noted its term by then.
"""

from collections import defaultdict
from collections.abc import Callable, Sequence
from itertools import chain

from .dataflow import CONSTANT, LARGEST, PARAMETER, SUM, UNIT, Choice, Dataflow, Matrix, Quantity
from .instructions import Pick, Product, Spread, Strided, Unpack
from .memory import PAD, Parameters, Products, RowStore, round_up, sum_of_products
from .schedule import WorkSchedule
from .trace.rules import TracedRule


class Plan:
    """The `forward` and `backward` instructions for `block` examples at a time.

    The forward ones start from the `data`, a run with a row for each column of the table, and leave
    the `results` in rows. The backward ones start from the row of `seeds`, which says what each
    example's loss counts for. `lanes` is the length of the back end's vectors; one that has vectors
    of its own also writes over what is spent, to stay in cache.
    """

    def __init__(self, schedule: WorkSchedule, batch_size: int, block: int, lanes: int) -> None:
        graph, self.size, self.batch_size = schedule.graph, schedule.size, batch_size
        self.parameters = Parameters(graph, lanes)
        self.rows = rows = RowStore(2 * self.parameters.size, block)
        self._readers, self.lanes, self.block = schedule.readers, lanes, block
        (self.seeds,) = rows.new(1)
        self._row = dict(zip(graph.inputs, self._fetch(graph), strict=True))
        self._loose: list[Quantity] = []  # parameters that are used outside a matrix
        self._loose_rows = rows.new(sum(node.kind is PARAMETER for node in self._readers))
        self._terms: dict[Quantity, Products] = defaultdict(list)
        self._ways_back: list[Callable[[], None]] = []
        self._private: set[int] = set()  # gradient rows that only one term reads
        self._slopes: set[int] = set()  # runs of slopes that only one product reads
        self._written: set[Matrix] = set()  # the matrices that have a gradient so far
        # Whether the backward pass adds to the parameters' gradient, which must then start at 0.
        kinds = (nodes[0].kind for nodes in schedule.groups)
        looks_up = any(isinstance(kind, Choice) and kind.shared for kind in kinds)
        self.accumulates = batch_size > block or bool(self._loose_rows) or looks_up

        for group in schedule.groups:
            self._group(group)
        self.results = self._rows_of(graph.results)
        self.forward, rows.tape = rows.tape, []
        if self._loose:
            self.forward.insert(0, Spread(self._loose_rows, self._places(self._loose), False))

        if graph.trained:
            self._note(graph.results, [self.seeds], [rows.one])
            while self._ways_back:
                self._ways_back.pop()()
            if reached := [node for node in self._loose if node in self._terms]:
                totals = [self.parameters.size + place for place in self._places(reached)]
                gradients = self._gradients(reached)
                rows.tape.append(Spread(gradients, totals, True))
        self.backward = rows.tape

    def _fetch(self, graph: Dataflow) -> list[int]:
        """The rows of the inputs. The table has a number for each eight entries of a mask."""
        rows, counts = self.rows, [-(-width // 8) for width, _ in graph.masks]
        data = len(graph.inputs) - sum(width for width, _ in graph.masks)
        fetched = rows.new(data + sum(counts), PAD)
        self.data = fetched[0], len(fetched)
        inputs, packed = fetched[:data], fetched[data:]
        for count, (width, p) in zip(counts, graph.masks, strict=True):
            mask = rows.new(width, 2 * PAD)
            rows.tape.append(Unpack(mask[0], packed[0], count, 1 / (1 - p)))
            inputs, packed = inputs + mask, packed[count:]
        return inputs

    def _group(self, nodes: list[Quantity]) -> None:
        kind = nodes[0].kind
        if isinstance(kind, TracedRule):
            self._elementwise(nodes, kind)
        elif isinstance(kind, Matrix):
            self._layer(nodes, kind)
        elif isinstance(kind, Choice):
            self._pick(nodes, kind)
        elif kind is SUM:
            self._sum(nodes)
        elif kind is LARGEST:
            self._name(nodes, self.rows.largest([self._rows_of(n.operands) for n in nodes]))

    def _elementwise(self, nodes: list[Quantity], rule: TracedRule) -> None:
        nodes = self._in_memory_order(nodes)
        operands = [*zip(*(node.operands for node in nodes), strict=True)]
        inputs = [*map(self._rows_of, operands)]
        results = [self.rows.new(len(nodes)) for _ in range(rule.results)]
        if self.lanes > 1 and rule.results == 2 and len(rule.slopes) == 1:
            only_here = all(x.kind is UNIT and self._readers[x] == 1 for x in operands[0])
            if only_here and self.rows.is_whole_run(inputs[0]):
                results[1] = inputs[0]  # an activation's slope takes the place of its a
            self._slopes.add(results[1][0])
        self.rows.apply(rule.formula, inputs, results)
        self._name(nodes, results[0])

        def way_back() -> None:
            upstream = self._gradients(nodes, keep_private=len(rule.slopes) == 1)
            for operand, source, which in rule.slopes:
                if source == "constant":
                    slopes = [self.rows.constant(which)] * len(nodes)
                else:
                    slopes = (inputs if source == "operand" else results)[which]
                self._note(operands[operand], upstream, slopes)

        self._ways_back.append(way_back)

    def _sum(self, nodes: list[Quantity]) -> None:
        factors = [self._rows_of(node.operands) for node in nodes]
        sums = [[*zip(rows[::2], rows[1::2], strict=True)] for rows in factors]
        self._name(nodes, self.rows.sums(sums))

        def way_back() -> None:
            for node, rows, upstream in zip(nodes, factors, self._gradients(nodes), strict=True):
                partners = [rows[k ^ 1] for k in range(len(rows))]
                self._note(node.operands, [upstream] * len(rows), partners)

        self._ways_back.append(way_back)

    def _layer(self, uses: list[Quantity], matrix: Matrix) -> None:
        """a = Wz, for all uses at once: z, a and δ have a column for each example of each use."""
        rows, weights, size = self.rows, self.parameters.weights[matrix], self.parameters.size
        count, units, height = len(uses), matrix.units, matrix.inputs + matrix.bias
        per_vector = 1 if count == 1 == self.block else max(1, self.lanes // self.block)
        width = round_up(count, per_vector)
        columns = width * self.block

        def in_lines(listed: list[int]) -> list[int]:
            if width == count:
                return listed
            lines = (listed[k : k + count] for k in range(0, len(listed), count))
            return [*chain.from_iterable(line + [rows.zero] * (width - count) for line in lines)]

        def new_lines(lines: int) -> list[int]:
            new = rows.new(lines * width)
            return new if width == count else [x for k, x in enumerate(new) if k % width < count]

        inputs = [*chain.from_iterable(zip(*(use.operands for use in uses), strict=True))]
        outputs = [*chain.from_iterable(zip(*(use.detail for use in uses), strict=True))]
        z = Strided(rows.after_ones(in_lines(self._rows_of(inputs)), width * matrix.bias), columns)
        a, W = new_lines(units), weights.transposed()
        rows.tape.append(Product((units, columns, height), W, z, Strided(a[0], columns)))
        self._name(outputs, a)

        def way_back() -> None:
            if self._terms.keys().isdisjoint(outputs):
                return
            delta = Strided(rows.run(in_lines(self._gradients(outputs))), columns)
            if matrix.trained:  # ∂L/∂Wᵀ = zδᵀ, over the columns that hold examples
                sizes = height, units, min(columns, self.batch_size) if width == 1 else columns
                add = self.accumulates or matrix in self._written
                rows.tape.append(Product(sizes, z, delta.transposed(), weights.moved(size), add))
                self._written.add(matrix)
            if any(x.varying for x in inputs):  # ∂L/∂z = Wᵀδ, without the line of biases
                gradients, sizes = new_lines(matrix.inputs), (matrix.inputs, columns, units)
                proper = weights.moved(weights.line * matrix.bias)
                rows.tape.append(Product(sizes, proper, delta, Strided(gradients[0], columns)))
                self._note(inputs, gradients, [rows.one] * len(inputs))
                self._private.update(gradients)

        self._ways_back.append(way_back)

    def _pick(self, nodes: list[Quantity], choice: Choice) -> None:
        rows, (count, shared) = self.rows, choice
        lists = [node.detail if shared else node.operands[1:] for node in nodes]
        start = {options: count * k for k, options in enumerate(dict.fromkeys(lists))}
        listed = [*chain.from_iterable(start)]
        options = self.parameters.places[listed].tolist() if shared else self._rows_of(listed)
        indices, target = self._rows_of([node.operands[0] for node in nodes]), rows.new(len(nodes))
        pick = Pick(target[0], indices, [start[x] for x in lists], options, count, shared, False)
        rows.tape.append(pick)
        self._name(nodes, target)

        def way_back() -> None:
            if self._terms.keys().isdisjoint(nodes):
                return
            upstream = rows.run(self._gradients(nodes))
            if shared:
                totals = [self.parameters.size + place for place in options]
            else:
                totals = rows.new(len(listed))
                rows.apply(sum_of_products((False,)), [[rows.zero] * len(listed)], [totals])
                self._note(listed, totals, [rows.one] * len(listed))
            rows.tape.append(pick._replace(run=upstream, options=totals, back=True))

        self._ways_back.append(way_back)

    def _note(
        self, nodes: Sequence[Quantity], upstream: Sequence[int], local: Sequence[int]
    ) -> None:
        """Note a term of each node's gradient."""
        terms, zero = self._terms, self.rows.zero
        for node, gradient, slope in zip(nodes, upstream, local, strict=True):
            if node.varying and gradient != zero:
                terms[node].append((gradient, slope))

    def _gradients(self, nodes: Sequence[Quantity], keep_private: bool = False) -> list[int]:
        """The row of each node's gradient."""
        rows = self.rows
        sums = [self._terms.pop(node, []) or [(rows.zero, rows.one)] for node in nodes]
        upstream, local = map(list, zip(*(terms[0] for terms in sums), strict=True))
        spent = local[0] in self._slopes and rows.is_whole_run(local)
        gradients = rows.sums(sums, local if spent and self._private.issuperset(upstream) else None)
        if not keep_private:
            self._private.difference_update(gradients)
        return gradients

    def _in_memory_order(self, nodes: list[Quantity]) -> list[Quantity]:
        """The order of their newest operand, which then seldom has to be copied."""
        columns = zip(*([*map(self._row.get, node.operands)] for node in nodes), strict=True)
        distinct = [rows for rows in columns if None not in rows and len(set(rows)) == len(rows)]
        if not distinct:
            return nodes
        return [nodes[k] for k in sorted(range(len(nodes)), key=max(distinct).__getitem__)]

    def _rows_of(self, nodes: Sequence[Quantity]) -> list[int]:
        """A row for each node. Constants and parameters get theirs here."""
        row = self._row
        for node in nodes:
            if node not in row:
                if node.kind is CONSTANT:
                    row[node] = self.rows.constant(node.detail)
                else:
                    row[node] = self._loose_rows[len(self._loose)]
                    self._loose.append(node)
        return [row[node] for node in nodes]

    def _places(self, parameters: Sequence[Quantity]) -> list[int]:
        return [*map(int, self.parameters.places[[node.detail for node in parameters]])]

    def _name(self, nodes: Sequence[Quantity], rows: Sequence[int]) -> None:
        self._row.update(zip(nodes, rows, strict=True))
