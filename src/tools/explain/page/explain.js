
const report = JSON.parse(document.getElementById("data").textContent);
const byId = id => document.getElementById(id);

// One shader's rows of source. Everything is linked through the index of such a row, which is -1 for no line.
class LinkedSource {
    constructor(shader) {
        this.shader = shader;
        this.rows = [];
        this.indices = new Map();
        const used = new Map();
        for (const place of [...shader.code, ...shader.pressure].filter(place => place.line))
            used.set(this.fileOf(place), (used.get(this.fileOf(place)) ?? new Set()).add(place.line));
        for (const [file, lines] of used) {
            const text = Object.hasOwn(report.sources, file) ? report.sources[file] : [];
            if (used.size > 1 || text.length === 0)
                this.rows.push({ text: text.length ? file : `${file} (no text)`, code: [] });
            const numbers = [...text.map((_, i) => i + 1), ...[...lines].filter(line => line > text.length).sort((a, b) => a - b)];
            for (const line of numbers)
                this.indices.set(`${line} ${file}`, this.rows.push({ line, text: text[line - 1] ?? "", registers: 0, code: [] }) - 1);
        }
        if (this.rows.length === 0)
            this.rows.push({ text: "The module has no source lines.", code: [] });
        this.hasFiles = used.size > 1;
        shader.code.forEach((instruction, i) => this.rows[instruction.row = this.rowOf(instruction)]?.code.push(i));
        shader.pressure.forEach((point, i) => {
            const row = this.rows[point.row = this.rowOf(point)];
            if (row && point.registers >= row.registers)
                Object.assign(row, { registers: point.registers, point: i });
        });
    }

    fileOf(place) { return place.file ?? this.shader.file; }
    rowOf(place) { return this.indices.get(`${place.line} ${this.fileOf(place)}`) ?? -1; }
    label(place) { return this.hasFiles ? `${this.fileOf(place).split("/").pop()}:${place.line}` : `line ${place.line}`; }
}

let shader, source, blockStarts;
let hovered = -1, chosen = -1;

const rowClass = row => row < 0 ? "" : row === chosen ? "chosen" : row === hovered ? "linked" : "";
const gutter = (text, classes = "", style = "") => element("span", { class: `gutter ${classes}`, style }, `${text || ""}`);

const sourceList = new RowList(byId("source"), {
    cells(index) {
        const { line, text, registers = 0, code } = source.rows[index];
        const isOver = registers > (shader.occupancy_limit?.next_step?.registers ?? Infinity);
        return [gutter(registers, isOver ? "load over" : "load", `--share: ${100 * registers / (shader.peak.registers || 1)}%`),
                gutter(code.length), gutter(line), element("span", { class: "text" }, text)];
    },
    classes: index => source.rows[index].line ? rowClass(index) : "file",
    hover,
    choose: index => choose(index),
});
const codeList = new RowList(byId("code"), {
    cells: index => [gutter(`${index}`), element("span", { class: "text" }, shader.code[index].text)],
    classes: index => `${rowClass(shader.code[index].row)} ${blockStarts.has(index) ? "block-start" : ""}`,
    hover: index => hover(shader.code[index]?.row ?? -1),
    choose: chooseInstruction,
});
const plot = new PressurePlot(byId("plot"), {
    hover: index => hover(shader.pressure[index]?.row ?? -1, index),
    choose: index => choose(shader.pressure[index].row, { point: index }),
});
const graph = new FlowGraph(byId("graph"), index => chooseInstruction(shader.blocks[index].first));

byId("source").addEventListener("keydown", event => {
    const code = source.rows[chosen]?.code ?? [];
    if (event.key === "Enter" && code.length)
        chooseInstruction(code.find(index => index > codeList.cursor) ?? code[0]);
});

function redraw(point) {
    sourceList.draw();
    codeList.draw();
    const row = hovered >= 0 ? hovered : chosen, at = shader.pressure[point];
    plot.mark(other => row >= 0 && other.row === row, point);
    byId("plot-reading").textContent = `${at.registers} ${shader.peak.unit}${at.line ? ` at ${source.label(at)}` : ""}`;
    const { line, code } = source.rows[row] ?? {};
    byId("code-reading").textContent = line ? `${code.length} of ${shader.code.length} instructions are from line ${line}` : "";
}

function hover(row, point = -1) {
    hovered = row;
    redraw(point >= 0 ? point : source.rows[row]?.point ?? plot.cursor);
}

function choose(row, { instruction = source.rows[row]?.code[0], point = source.rows[row]?.point } = {}) {
    chosen = row;
    hovered = -1;
    sourceList.moveTo(row);
    if (instruction !== undefined) {
        codeList.moveTo(instruction);
        graph.moveTo(shader.blocks.findIndex(block => instruction < block.end));
    }
    plot.cursor = point ?? plot.cursor;
    redraw(plot.cursor);
}

function chooseInstruction(instruction) {
    choose(shader.code[instruction].row, { instruction });
}

function link(place) {
    if (!place?.line)
        return "";
    const click = () => {
        choose(source.rowOf(place));
        byId("source").scrollIntoView({ block: "nearest" });
    };
    return element("button", { type: "button", class: "link", click }, source.label(place));
}

function links(places) {
    const shown = places.slice(0, 3).flatMap(place => [link(place), " "]);
    return places.length > 3 ? [...shown, `and ${places.length - 3} more`] : shown;
}

function table(headings, rows) {
    const isNumber = column => rows.some(row => typeof row[column] === "number");
    const attributes = headings.map((_, column) => isNumber(column) ? { class: "number" } : {});
    const row = (tag, cells) => element("tr", {}, cells.map((cell, column) => element(tag, attributes[column], cell)));
    return element("table", {}, element("thead", {}, row("th", headings)), element("tbody", {}, rows.map(cells => row("td", cells))));
}

function bar(parts, whole) {
    return element("div", { class: "bar" }, Object.entries(parts).map(([name, amount]) =>
        element("div", { class: name, style: `width: ${Math.min(100, 100 * amount / (whole || 1))}%` })));
}

function remarks(list) {
    return list.map(remark => element("li", { class: remark.severity ?? "" }, remark.text, " ", link(remark)));
}

function cycleTable(title, estimate) {
    return [element("h3", {}, title, `: about ${estimate.total}, bound by ${estimate.bound_by}`),
            table(["Unit", "Issuing", "Waiting", "Waiting if alone", ""], estimate.units.map(({ unit, issuing, waiting, waiting_alone }) =>
                [unit, issuing, waiting, waiting_alone, bar({ issuing, waiting }, estimate.total)]))];
}

function showDetails() {
    const roles = { carried: "carried round the loop", invariant: "read in every turn", waiting: "unused in the loop", local: "" };
    const most = 100;
    const card = (id, title, items, content) => items?.length ? [element("section", { id }, element(
        "h2", {}, title, items.length > most ? ` (the first ${most} of ${items.length})` : ""), content(items.slice(0, most)))] : [];
    byId("details").replaceChildren(
        ...card("limits", "Limits", shader.limits, limits => table(["", "Used", "Limit", ""], limits.map(({ name, used, limit }) =>
            [name, used, limit, bar({ [used > limit ? "waiting" : "issuing"]: used }, limit)]))),
        ...card("chain", "Longest chain of dependent lookups", shader.lookup_chain, chain =>
            table(["Source", "Instruction"], chain.map(lookup => [link(lookup), shader.code[lookup.instruction].text]))),
        ...card("live", `Live at the peak of ${shader.peak.registers} ${shader.peak.unit}`, shader.peak.live, live =>
            table(["Registers", "Variable", "Defined at", "Next use", ""], live.map(group =>
                [group.registers, group.title, links(group.defined_at), link(group.next_use), roles[group.role]]))),
        ...card("cycles", "Estimated cycles", shader.cycles && [shader.cycles], () => [
            ...cycleTable("One pass", shader.cycles),
            ...shader.loop_cycles.slice(0, 3).flatMap(loop => cycleTable(loop.line ? ["A turn of the loop at ", link(loop)] : "A turn of a loop", loop))]),
        ...card("decisions", "The compiler's decisions", shader.decisions, decisions => element("ul", {}, remarks(decisions))),
        ...card("spills", "Spills", shader.spilled, spilled => table(["Stores", "Reloads", "Variable", "Defined at"], spilled.map(row =>
            [row.stores, row.reloads, row.name || "an intermediate result", links(row.defined_at)]))));
}

function showPlot() {
    const limit = shader.occupancy_limit;
    const steps = limit ? limit.steps.map(step => ({ registers: step.registers, label: `${step.occupancy} ${limit.unit}`,
                                                     isNext: step.occupancy === limit.next_step?.occupancy }))
                        : shader.limits.filter(use => use.name === "temporaries").map(use => ({ registers: use.limit, label: "limit" }));
    plot.show(shader.pressure, shader.peak.index, steps);
}

function showShader(index) {
    shader = report.shaders[index];
    source = new LinkedSource(shader);
    blockStarts = new Set(shader.blocks.map(block => block.first));
    byId("comparison").querySelectorAll("tbody tr").forEach((row, i) => row.setAttribute("aria-current", i === index));
    const list = (title, items) => items.length ? [element("h3", {}, title), element("ul", {}, remarks(items))] : [];
    byId("verdict").replaceChildren(
        element("h2", {}, `${shader.target} (${shader.hardware}), ${shader.stage} shader${shader.binning ? " for binning" : ""}`),
        element("ul", {}, remarks(shader.verdict)),
        ...list("Advice", shader.advice),
        ...list("Missing debug information", shader.missing.map(text => ({ text }))));
    sourceList.reset(source.rows.length);
    codeList.reset(shader.code.length);
    graph.show(shader.blocks, block => {
        const place = shader.code.slice(block.first, block.end).find(instruction => instruction.line);
        return place ? `from line ${place.line}` : "";
    });
    showPlot();
    showDetails();
    choose(source.rowOf(shader.peak), { point: shader.peak.index });
}

function showComparison() {
    const hasFiles = report.shaders.some(entry => entry.file !== report.shaders[0].file);
    const rows = report.shaders.map((entry, index) => {
        const limit = entry.occupancy_limit;
        return [element("button", { type: "button", class: "link", click: () => showShader(index) }, entry.target),
                `${entry.stage}${entry.binning ? ", binning" : ""}${hasFiles ? `, ${entry.file}` : ""}`, entry.instructions,
                limit ? `${entry.occupancy} of ${limit.steps[0].occupancy} ${limit.unit}` : entry.fits ? "" : "does not fit",
                limit?.limited_by ?? "", entry.peak.registers, entry.spills, entry.cycles?.total ?? "", entry.cycles?.bound_by ?? ""];
    });
    const refusals = report.errors.map(error => error.message).join("; ");
    byId("comparison").append(
        table(["Target", "Stage", "Instructions", "Occupancy", "Limited by", "Peak", "Spills", "Cycles", "Bound by"], rows),
        refusals && element("p", { class: "faint" }, `Refused: ${refusals}.`));
}

showComparison();
// The first shader that has something to report, or else the first.
showShader(Math.max(0, report.shaders.findIndex(entry => entry.verdict[0].severity !== "note")));
