// Starts the other modules. Every page reads without them.
//
// A report file holds them all as one script, so each import is one line and no two modules declare the same name.
import { startCopying } from "./copy.js";
import { startFilters } from "./filter.js";
import { startFolds } from "./folds.js";
import { startForms } from "./forms.js";
import { startKeys } from "./keys.js";
import { followProgress } from "./progress.js";
import { startSelection } from "./selection.js";
import { startSettings } from "./settings.js";
import { startTheme } from "./theme.js";

document.documentElement.classList.add("js");
startTheme();
startCopying();
startFilters();
startFolds();
startForms();
startKeys();
startSettings();
startSelection();
void followProgress();
