/*
 * The page's one script. It shows the numbers of the moment under the pointer or the arrow keys,
 * and opens folds for printing. It has no less-than sign and no ampersand, so the page stays XML.
 */
#include "client/view/html/style.h"

/* The page's policy lets no other script run. A test says what this must be after a change. */
const char html_script_hash[] = "sha256-FUW6SO+yh15tgT3o5cdGL7i8Jv2t3VsVbN4AqvtIaHE=";

/* clang-format off */
const char html_script[] =
	"for (const data of document.querySelectorAll('.moments')) {\n"
	"  const figure = data.parentNode, readout = figure.querySelector('.readout');\n"
	"  const [head, ...rows] = [...data.children].map(row => row.textContent.split('\\n'));\n"
	"  const spans = head.map(span => span.split('\\t')), peak = readout.textContent;\n"
	"  const names = figure.querySelector('.names'), canvas = figure.querySelector('svg[viewBox]');\n"
	"  const height = canvas.viewBox.baseVal.height / rows.length;\n"
	"  const cursor = canvas.appendChild(document.createElementNS(canvas.namespaceURI, 'path'));\n"
	"  const within = (i, list) => Math.max(0, Math.min(i, list.length - 1));\n"
	"  let column = data.dataset.peak % spans.length, row = Math.floor(data.dataset.peak / spans.length);\n"
	"  const show = (x, y) => {\n"
	"    column = within(x, spans);\n"
	"    row = within(y, rows);\n"
	"    const [left, right, time] = spans[column];\n"
	"    const name = names ? names.children[row].textContent + ', ' : '';\n"
	"    readout.textContent = `${name}${time}: ${rows[row][column]}`;\n"
	"    cursor.setAttribute('d', `M${left} ${row * height}H${right}v${height}H${left}z`);\n"
	"  };\n"
	"  cursor.setAttribute('class', 'cursor');\n"
	"  figure.tabIndex = 0;\n"
	"  figure.onfocus = () => show(column, row);\n"
	"  figure.onblur = figure.onpointerleave = () => {\n"
	"    readout.textContent = peak;\n"
	"    cursor.removeAttribute('d');\n"
	"  };\n"
	"  figure.onpointermove = figure.onclick = event => {\n"
	"    const box = canvas.parentNode.getBoundingClientRect();\n"
	"    const x = 1000 * (event.clientX - box.left) / box.width;\n"
	"    show(spans.filter(span => x >= span[0]).length - 1,\n"
	"         Math.floor(rows.length * (event.clientY - box.top) / box.height));\n"
	"  };\n"
	"  figure.onkeydown = event => {\n"
	"    const move = {ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1],\n"
	"                  Home: [-spans.length, 0], End: [spans.length, 0]}[event.key];\n"
	"    if (!move) return;\n"
	"    event.preventDefault();\n"
	"    show(column + move[0], row + move[1]);\n"
	"  };\n"
	"}\n"
	"document.body.className = 'scripted';\n"
	"onbeforeprint = () => document.querySelectorAll('details').forEach(fold => fold.open = true);\n";
/* clang-format on */
