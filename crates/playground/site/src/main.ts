// Starts the playground.

import { byId, icon, themeButton } from "./viewer.js";
import "./style.css";
import { Playground } from "./playground.js";
import { load, save } from "./storage.js";

document.documentElement.style.colorScheme = load("scheme") ?? "";
document.querySelector(".brand")?.prepend(icon("logo"));
byId("download").after(themeButton((scheme) => save("scheme", scheme, "lasting")));
void new Playground().start();
