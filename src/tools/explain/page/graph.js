
// The blocks in the order of the code. Jumps ahead curve to the right, and jumps back to the left. Only those
// in view are in the document.
class FlowGraph {
    static box = { left: 44, width: 108, height: 32, pitch: 48 };

    constructor(node, choose) {
        Object.assign(this, { node, choose, blocks: [], cursor: -1 });
        addKeys(node, { count: () => this.blocks.length, position: () => this.cursor, page: () => 8, move: choose });
        node.addEventListener("scroll", () => this.draw());
        new ResizeObserver(() => this.draw()).observe(node);
    }

    show(blocks, describe) {
        const { left, width, pitch } = FlowGraph.box;
        Object.assign(this, { blocks, describe, cursor: -1, sheet: element("svg:g") });
        const arrow = element("svg:marker", { id: "arrow", refX: 6, refY: 3, markerWidth: 6, markerHeight: 6, orient: "auto", markerUnits: "userSpaceOnUse" },
                              element("svg:path", { d: "M0 0L6 3L0 6z" }));
        this.node.replaceChildren(element("svg:svg", { width: 2 * left + width, height: blocks.length * pitch }, arrow, this.sheet));
        this.draw();
    }

    draw() {
        const { left, width, height, pitch } = FlowGraph.box, margin = 8;
        const first = Math.max(0, Math.floor(this.node.scrollTop / pitch) - margin);
        const end = first + Math.ceil(this.node.clientHeight / pitch) + 2 * margin;
        const isInView = index => index >= first && index < end;
        const edges = this.blocks.flatMap((block, from) => block.successors
            .filter(to => isInView(from) || isInView(to) || (to < first && from >= end))
            .map(to => element("svg:path", { class: `edge ${to <= from ? "back" : ""}`, d: FlowGraph.route(from, to) })));
        const box = (block, i) => element(
            "svg:g", { id: `block-${i}`, class: "block", role: "option", "aria-selected": i === this.cursor,
                       transform: `translate(${left} ${i * pitch + 1})`, click: () => this.choose(i) },
            element("svg:rect", { width, height, rx: 4 }),
            element("svg:text", { x: width / 2, y: 13 }, `${block.first} to ${block.end - 1}`),
            element("svg:text", { x: width / 2, y: 26 }, this.describe(block)));
        this.sheet?.replaceChildren(...edges, ...this.blocks.slice(first, end).map((block, i) => box(block, first + i)));
        this.node.setAttribute("aria-activedescendant", isInView(this.cursor) ? `block-${this.cursor}` : "");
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
        this.cursor = index;
        const top = index * FlowGraph.box.pitch, { scrollTop, clientHeight } = this.node;
        if (index >= 0 && (top < scrollTop || top + FlowGraph.box.pitch > scrollTop + clientHeight))
            this.node.scrollTop = top - clientHeight / 3;
        this.draw();
    }
}
