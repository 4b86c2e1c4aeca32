
const report = JSON.parse(document.getElementById("data").textContent);
const seenKeys = new Map();
const keys = report.shaders.map(({ target, stage, binning }) => {
    const key = [target, ...stage.split(" "), ...binning ? ["binning"] : []].join("-");
    const count = seenKeys.set(key, (seenKeys.get(key) ?? 0) + 1).get(key);
    return count === 1 ? key : `${key}-${count}`;
});
const byId = id => document.getElementById(id);
// A profile brings a table of its own in which to pick a shader.
const ranking = byId("ranking"), picker = ranking ?? byId("comparison");

// One shader's rows of source. Everything is linked through the index of such a row, which is -1 for no line.
class LinkedSource {
    constructor(shader) {
        this.shader = shader;
        this.rows = [];
        this.indices = new Map();
        const used = new Map();
        for (const place of [...shader.code, ...shader.pressure, ...shader.inlined].filter(place => place.line))
            used.set(this.fileOf(place), (used.get(this.fileOf(place)) ?? new Set()).add(place.line));
        for (const [file, lines] of used) {
            const text = [shader.sources ?? {}, report.sources].find(texts => Object.hasOwn(texts, file))?.[file] ?? [];
            if (used.size > 1 || text.length === 0)
                this.rows.push({ text: text.length ? file : `${file} (no text)`, code: [] });
            const numbers = [...text.map((_, i) => i + 1), ...[...lines].filter(line => line > text.length).sort((a, b) => a - b)];
            for (const line of numbers)
                this.indices.set(`${line} ${file}`, this.rows.push({ line, text: text[line - 1] ?? "", registers: 0, cost: 0, code: [] }) - 1);
        }
        if (this.rows.length === 0)
            this.rows.push({ text: "The module has no source lines.", code: [] });
        this.hasFiles = used.size > 1;
        shader.inlined.forEach(call => { call.row = this.rowOf(call); });
        // An instruction belongs to its own line, and to each call that led there.
        shader.code.forEach((instruction, i) => {
            instruction.row = this.rowOf(instruction);
            instruction.rows = new Set([instruction.row, ...this.chainOf(instruction).map(call => call.row)]);
            for (const index of instruction.rows) {
                if (index >= 0) {
                    this.rows[index].code.push(i);
                    this.rows[index].cost += instruction.cost;
                }
            }
        });
        shader.pressure.forEach((point, i) => {
            const row = this.rows[point.row = this.rowOf(point)];
            if (row && point.registers >= row.registers)
                Object.assign(row, { registers: point.registers, point: i });
        });
    }

    chainOf(instruction) {
        const calls = [];
        for (let call = this.shader.inlined[instruction.call]; call; call = this.shader.inlined[call.caller])
            calls.push(call);
        return calls;
    }

    fileOf(place) { return place.file ?? this.shader.file; }
    rowOf(place) { return this.indices.get(`${place.line} ${this.fileOf(place)}`) ?? -1; }
    label(place) { return this.hasFiles ? `${this.fileOf(place).split("/").pop()}:${place.line}` : `line ${place.line}`; }
}

let shader, source, blockStarts;
let hovered = -1, chosen = -1;

const rowClass = has => chosen >= 0 && has(chosen) ? "chosen" : hovered >= 0 && has(hovered) ? "linked" : "";
const gutter = (text, classes = "", style = "") => element("span", { class: `gutter ${classes}`, style }, `${text || ""}`);

const sourceList = new RowList(byId("source"), {
    cells(index) {
        const { line, text, registers = 0, cost = 0 } = source.rows[index];
        const isOver = registers + shader.peak.spare > (shader.occupancy_limit?.next_step?.registers ?? Infinity);
        const share = 100 * cost / (shader.cost.total || 1);
        return [gutter(share >= 0.5 && percent(cost, shader.cost.total), "cost", `--share: ${share}%`),
                gutter(registers, isOver ? "load over" : "load", `--share: ${100 * registers / (shader.peak.registers || 1)}%`),
                gutter(line), element("span", { class: "text" }, text)];
    },
    classes: index => source.rows[index].line ? rowClass(row => row === index) : "file",
    hover: index => hover(index, sourceList),
    choose: index => choose(index),
});
const codeList = new RowList(byId("code"), {
    cells(index) {
        const { text, spill } = shader.code[index];
        return [gutter(`${index}`), ...spill ? [element("span", { class: "spill" }, spill === "store" ? "spill" : "reload")] : [],
                element("span", { class: "text" }, text)];
    },
    classes: index => `${rowClass(row => shader.code[index].rows.has(row))} ${blockStarts.has(index) ? "block-start" : ""}`,
    hover: index => hover(shader.code[index]?.row ?? -1, codeList),
    choose: chooseInstruction,
});
const plot = new PressurePlot(byId("plot"), {
    hover: index => hover(shader.pressure[index]?.row ?? -1, plot, index),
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
    byId("plot-reading").textContent = at ? `${counted(at.registers, shader.peak.unit)}${at.line ? ` at ${source.label(at)}` : ""}` : "";
    const { line, code, cost } = source.rows[row] ?? {};
    byId("code-reading").textContent = line ? `${counted(code.length, "instructions")} from line ${line}` : "";
    byId("source-reading").textContent = line ? `Line ${line} and its calls take ${percent(cost, shader.cost.total)} of the ${shader.cost.unit}.` : "";
    const instruction = shader.code[codeList.cursor];
    const calls = instruction ? source.chainOf(instruction).map(call => `${call.function || "a function"}(), called${call.line ? ` at ${source.label(call)}` : ""}`) : [];
    byId("chain-reading").textContent = calls.length ? `Instruction ${codeList.cursor} is in ${calls.join(" in ")}.` : "";
}

// The other panes scroll to what is marked in them. The one under the pointer must keep still.
function hover(row, pane, point = -1) {
    hovered = row;
    if (row >= 0 && pane !== sourceList)
        sourceList.reveal([row]);
    if (row >= 0 && pane !== codeList)
        codeList.reveal(source.rows[row].code);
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

function showPlot() {
    const limit = shader.occupancy_limit;
    const steps = limit ? limit.steps.map(step => ({ registers: step.registers, label: counted(step.occupancy, limit.unit),
                                                     isNext: step.occupancy === limit.next_step?.occupancy }))
                        : shader.limits.filter(use => use.name === "temporaries").map(use => ({ registers: use.limit, label: "limit" }));
    plot.show(shader.pressure, shader.peak.index, steps);
}

function showShader(index) {
    shader = report.shaders[index];
    source = new LinkedSource(shader);
    blockStarts = new Set(shader.blocks.map(block => block.first));
    picker.querySelectorAll("tr[data-shader]").forEach(row => row.setAttribute("aria-current", +row.dataset.shader === index));
    const current = picker.querySelector('[aria-current="true"]');
    const offset = current.getBoundingClientRect().top - picker.getBoundingClientRect().top;
    if (offset < 0 || offset + current.offsetHeight > picker.clientHeight)
        picker.scrollTop += offset - picker.clientHeight / 3;
    const list = (title, items) => items.length ? [element("h3", {}, title), element("ul", {}, remarks(items, link))] : [];
    byId("verdict").replaceChildren(
        element("h2", {}, `${ranking ? shader.file : `${shader.target} (${shader.hardware})`}, ${shader.stage} shader${shader.binning ? " for binning" : ""}`),
        element("ul", {}, remarks([...shader.verdict, shader.summary], link)),
        ...list("Advice", shader.advice),
        ...list("Missing debug information", shader.missing.map(text => ({ text }))));
    byId("source-legend").textContent = `with each line's share of the ${shader.cost.unit}, and its ${shader.peak.unit}`;
    sourceList.reset(source.rows.length);
    codeList.reset(shader.code.length);
    graph.show(shader.blocks, block => {
        const place = shader.code.slice(block.first, block.end).find(instruction => instruction.line);
        return place ? `from line ${place.line}` : "";
    });
    showPlot();
    byId("details").replaceChildren(...detailCards(shader, link));
    if (ranking)
        choose(source.rowOf(shader.cost.lines.find(place => place.line) ?? shader.peak));
    else
        choose(source.rowOf(shader.peak), { point: shader.peak.index });
}

// The address names the shader, so that a reload or a link opens it again.
function openShader(index) {
    showShader(index);
    try {
        history.replaceState(null, "", `#${keys[index]}`);
    } catch {
        // A page inside another has no address of its own.
    }
}

// The one that the address names; or else a profile's costliest, or one whose author has something to do, before one
// that only the chip limits.
function firstShader() {
    const rank = entry => entry.binning ? 0 : 1 + (entry.advice.length > 0) + (entry.occupancy_limit?.limited_by === "registers");
    const named = keys.indexOf(location.hash.slice(1)), ranks = report.shaders.map(rank);
    return named >= 0 ? named : ranking ? 0 : ranks.indexOf(Math.max(...ranks));
}

function showComparison() {
    const hasFiles = report.shaders.some(entry => entry.file !== report.shaders[0].file);
    const rows = report.shaders.map((entry, index) => {
        const limit = entry.occupancy_limit;
        return [element("button", { type: "button", class: "link", click: () => openShader(index) }, entry.target),
                `${entry.stage}${entry.binning ? ", binning" : ""}${hasFiles ? `, ${entry.file}` : ""}`, entry.instructions,
                limit ? `${entry.occupancy} of ${limit.steps[0].occupancy} ${limit.unit}` : entry.fits ? "" : "does not fit",
                limit ? limit.limited_by + (limit.next_step && limit.limited_by !== "registers" ? ", and registers" : "") : "", entry.peak.registers, entry.spills, entry.cycles?.total ?? "", entry.cycles?.bound_by ?? ""];
    });
    const refusals = [...new Set(report.errors.map(error => error.message))].join("; ");
    byId("comparison").append(
        table(["Target", "Stage", "Instructions", "Occupancy", "Limited by", "Peak", "Spills", "Cycles", "Bound by"], rows),
        refusals && element("p", { class: "faint" }, `Refused: ${refusals}.`));
    picker.querySelectorAll("tbody tr").forEach((row, index) => { row.dataset.shader = index; });
}

// A profile's buttons name a shader, and perhaps one of its lines.
function connectProfile() {
    byId("comparison").hidden = true;
    for (const button of byId("profile").querySelectorAll("button"))
        button.addEventListener("click", () => {
            const { shader: index, file, line } = button.dataset;
            openShader(+index);
            if (line) {
                choose(source.rowOf({ file, line }));
                byId("source").focus();
            }
        });
}

if (ranking)
    connectProfile();
else
    showComparison();
showShader(firstShader());
addEventListener("hashchange", () => showShader(firstShader()));
