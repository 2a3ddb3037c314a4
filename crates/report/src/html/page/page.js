// The viewer as a page of its own, whose address follows the reader.

import { icon, themeButton } from "./dom.js";
import { Viewer, placeFromText, placeToText } from "./viewer.js";

/** @type {import("./data.js").Data} */
const pageData = JSON.parse(document.getElementById("data")?.textContent ?? "");
const pageViewer = new Viewer(document.querySelector("main") ?? document.body, {
  hasTitle: true,
  onMove: (place) => history.pushState(null, "", `#${placeToText(place)}`),
});

function followAddress() {
  pageViewer.show(pageData, placeFromText(location.hash.slice(1)));
}

document.title = `${pageData.scenarios[0]?.name ?? "Traces"} · kadmit`;
document.querySelector(".brand")?.prepend(icon("logo"));
document.querySelector("header")?.append(themeButton());
addEventListener("hashchange", followAddress);
followAddress();
