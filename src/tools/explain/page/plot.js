
// Registers in use through the program, with a line for each step of occupancy.
class PressurePlot {
    static margins = { left: 34, right: 84, top: 10, bottom: 18 };

    constructor(node, { hover, choose }) {
        Object.assign(this, { node, points: [], cursor: 0 });
        node.addEventListener("mousemove", event => hover(this.indexAt(event)));
        node.addEventListener("mouseleave", () => hover(-1));
        node.addEventListener("click", event => choose(this.indexAt(event)));
        addKeys(node, { count: () => this.points.length, position: () => this.cursor,
                        page: () => Math.ceil(this.points.length / 20), move: choose });
        new ResizeObserver(() => this.draw()).observe(node.parentNode);
    }

    // A step is {registers, label, isNext}, and they come in rising order.
    show(points, peak, steps) {
        Object.assign(this, { points, peak, steps, cursor: peak, isMarked: () => false });
        this.draw();
    }

    // The highest of the points that share a pixel stands for them, so no peak is lost.
    indexAt(event) {
        const column = (event.clientX - this.node.getBoundingClientRect().left - PressurePlot.margins.left) / this.columnWidth;
        return this.columns[Math.max(0, Math.min(this.columns.length - 1, Math.floor(column)))].highest;
    }

    draw() {
        if (this.points.length === 0)
            return;
        const { left, right, top, bottom } = PressurePlot.margins;
        const width = Math.max(1, this.node.clientWidth - left - right), floor = this.node.clientHeight - bottom;
        const count = Math.min(this.points.length, width), highest = this.points[this.peak].registers;
        this.columnWidth = width / count;
        this.columns = Array.from({ length: count }, (_, i) => {
            const first = Math.floor(i * this.points.length / count), end = Math.floor((i + 1) * this.points.length / count);
            let best = first;
            for (let at = first; at < end; ++at)
                best = this.points[at].registers > this.points[best].registers ? at : best;
            return { first, end, highest: best };
        });
        const above = this.steps.findIndex(step => step.registers >= highest);
        const steps = above < 0 ? this.steps : this.steps.slice(0, above + 1);
        const ceiling = Math.max(highest, steps.at(-1)?.registers ?? 0, 1) * 1.04;
        const y = registers => floor - (floor - top) * registers / ceiling;
        this.x = index => left + width * (index + 0.5) / this.points.length;

        const outline = this.columns.map((column, i) => `V${y(this.points[column.highest].registers)}H${left + (i + 1) * this.columnWidth}`);
        this.marks = element("svg:path", { class: "marks" });
        this.cursorLine = element("svg:line", { class: "cursor", y1: top, y2: floor });
        this.markShape = i => `M${left + i * this.columnWidth} ${top}h${this.columnWidth}V${floor}h${-this.columnWidth}z`;
        this.node.replaceChildren(
            this.marks,
            element("svg:path", { class: "area", d: `M${left} ${floor}${outline.join("")}V${floor}` }),
            element("svg:line", { class: "axis", x1: left, x2: left + width, y1: floor, y2: floor }),
            element("svg:text", { x: left - 6, y: floor + 4, "text-anchor": "end" }, "0"),
            element("svg:text", { x: left, y: floor + 14 }, "instructions before allocation"),
            element("svg:circle", { class: "peak", cx: this.x(this.peak), cy: y(highest), r: 3.5 }),
            this.cursorLine);
        let labelled = -Infinity;
        for (const step of [...steps].reverse()) {
            const at = y(step.registers);
            this.node.append(element("svg:line", { class: `step ${step.isNext ? "next" : ""}`, x1: left, x2: left + width, y1: at, y2: at }));
            if (at - labelled < 11)
                continue;
            labelled = at;
            this.node.append(element("svg:text", { x: left - 6, y: at + 4, "text-anchor": "end" }, `${step.registers}`),
                             element("svg:text", { class: "step-label", x: left + width + 6, y: at + 4 }, step.label));
        }
        this.mark(this.isMarked, this.cursor);
    }

    mark(isMarked, cursor) {
        this.isMarked = isMarked;
        if (this.points.length === 0)
            return;
        const shapes = this.columns.map((column, i) => this.points.slice(column.first, column.end).some(isMarked) ? this.markShape(i) : "");
        this.marks.setAttribute("d", shapes.join(""));
        for (const end of ["x1", "x2"])
            this.cursorLine.setAttribute(end, this.x(cursor));
    }
}
