
// Users' text only ever becomes a text node.
function element(tag, attributes = {}, ...children) {
    const isSvg = tag.startsWith("svg:");
    const node = isSvg ? document.createElementNS("http://www.w3.org/2000/svg", tag.slice(4)) : document.createElement(tag);
    for (const [name, value] of Object.entries(attributes)) {
        if (typeof value === "function")
            node.addEventListener(name, value);
        else
            node.setAttribute(name, value);
    }
    for (const child of children.flat())
        node.append(child);
    return node;
}

// Lets the usual keys move a position among count() items.
function addKeys(node, { count, position, page, move }) {
    node.addEventListener("keydown", event => {
        const steps = { ArrowUp: -1, ArrowDown: 1, PageUp: -page(), PageDown: page(), Home: -Infinity, End: Infinity };
        if (node instanceof SVGElement)
            Object.assign(steps, { ArrowLeft: -1, ArrowRight: 1 });
        if (!(event.key in steps) || count() === 0)
            return;
        event.preventDefault();
        move(Math.max(0, Math.min(count() - 1, position() + steps[event.key])));
    });
}

// A list that keeps only the rows in view in the document, so that its length does not matter.
class RowList {
    static rowHeight = 18;

    constructor(node, { cells, classes, hover, choose }) {
        Object.assign(this, { node, cells, classes, count: 0, cursor: -1, rows: new Map() });
        this.sheet = node.appendChild(element("div"));
        const indexOf = event => Number(event.target.closest(".row")?.dataset.index ?? -1);
        node.addEventListener("scroll", () => this.draw());
        // Rows that scroll under a resting pointer are not pointed at.
        let pointed = -1;
        node.addEventListener("mousemove", event => pointed !== indexOf(event) && hover(pointed = indexOf(event)));
        node.addEventListener("mouseleave", () => hover(pointed = -1));
        node.addEventListener("click", event => indexOf(event) >= 0 && choose(indexOf(event)));
        addKeys(node, { count: () => this.count, position: () => this.cursor, page: () => this.rowsInView(), move: choose });
        new ResizeObserver(() => this.draw()).observe(node);
    }

    rowsInView() { return Math.floor(this.node.clientHeight / RowList.rowHeight); }

    reset(count) {
        Object.assign(this, { count, cursor: -1, rows: new Map() });
        this.sheet.replaceChildren();
        this.sheet.style.height = `${count * RowList.rowHeight}px`;
        this.node.scrollTop = 0;
    }

    moveTo(index) {
        this.cursor = index;
        this.reveal(index >= 0 ? [index] : []);
    }

    // Scrolls to the first of these rows, unless one of them is in view.
    reveal(indices) {
        const { scrollTop, clientHeight } = this.node, height = RowList.rowHeight;
        const isInView = index => index * height >= scrollTop && (index + 1) * height <= scrollTop + clientHeight;
        if (indices.length && !indices.some(isInView))
            this.node.scrollTop = indices[0] * height - clientHeight / 3;
    }

    draw() {
        const margin = 10;
        const first = Math.max(0, Math.floor(this.node.scrollTop / RowList.rowHeight) - margin);
        const end = Math.min(this.count, first + this.rowsInView() + 2 * margin);
        for (const [index, row] of this.rows)
            if ((index < first || index >= end) && this.rows.delete(index))
                row.remove();
        for (let index = end - 1; index >= first; --index) {
            if (!this.rows.has(index)) {
                const row = element("div", { id: `${this.node.id}-${index}`, role: "option", "data-index": index,
                                             style: `top: ${index * RowList.rowHeight}px` }, this.cells(index));
                this.rows.set(index, this.sheet.insertBefore(row, this.rows.get(index + 1) ?? null));
            }
            const row = this.rows.get(index);
            row.className = `row ${this.classes(index)}`;
            row.setAttribute("aria-selected", index === this.cursor);
        }
        this.node.setAttribute("aria-activedescendant", this.rows.get(this.cursor)?.id ?? "");
    }
}
