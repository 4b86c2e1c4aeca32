
// The blocks in the order of the code. Jumps ahead curve to the right, and jumps back to the left.
class FlowGraph {
    static box = { left: 44, width: 108, height: 32, pitch: 48 };

    constructor(node, choose) {
        Object.assign(this, { node, choose, boxes: [], cursor: -1 });
        addKeys(node, { count: () => this.boxes.length, position: () => this.cursor, page: () => 8, move: choose });
    }

    show(blocks, describe) {
        const { left, width, height, pitch } = FlowGraph.box;
        const edges = blocks.flatMap((block, from) => block.successors.map(to =>
            element("svg:path", { class: `edge ${to <= from ? "back" : ""}`, d: FlowGraph.route(from, to) })));
        this.boxes = blocks.map((block, i) => element(
            "svg:g", { id: `block-${i}`, class: "block", role: "option", transform: `translate(${left} ${i * pitch + 1})`, click: () => this.choose(i) },
            element("svg:rect", { width, height, rx: 4 }),
            element("svg:text", { x: width / 2, y: 13 }, `${block.first} to ${block.end - 1}`),
            element("svg:text", { x: width / 2, y: 26 }, describe(block))));
        const arrow = element("svg:marker", { id: "arrow", refX: 6, refY: 3, markerWidth: 6, markerHeight: 6, orient: "auto", markerUnits: "userSpaceOnUse" },
                              element("svg:path", { d: "M0 0L6 3L0 6z" }));
        this.cursor = -1;
        this.node.replaceChildren(element("svg:svg", { width: 2 * left + width, height: blocks.length * pitch }, arrow, edges, this.boxes));
    }

    static route(from, to) {
        const { left, width, height, pitch } = FlowGraph.box;
        if (to === from + 1)
            return `M${left + width / 2} ${from * pitch + height + 1}V${to * pitch + 1}`;
        const reach = Math.min(left + 10, 20 + 9 * Math.log2(1 + Math.abs(to - from)));
        const side = to > from ? left + width : left, bend = to > from ? side + reach : side - reach;
        const start = from * pitch + height - 6, end = to * pitch + 8;
        return `M${side} ${start}C${bend} ${start} ${bend} ${end} ${side} ${end}`;
    }

    moveTo(index) {
        this.boxes[this.cursor]?.setAttribute("aria-selected", false);
        this.boxes[index]?.setAttribute("aria-selected", true);
        this.cursor = index;
        this.node.setAttribute("aria-activedescendant", this.boxes[index]?.id ?? "");
        const top = index * FlowGraph.box.pitch, { scrollTop, clientHeight } = this.node;
        if (index >= 0 && (top < scrollTop || top + FlowGraph.box.pitch > scrollTop + clientHeight))
            this.node.scrollTop = top - clientHeight / 3;
    }
}
