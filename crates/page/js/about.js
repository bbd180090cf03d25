// Naming an element inside an answer.

import { shapeFor, soleLine, wire } from './lines.js';

/** The Rust side puts the element's role, name and ref in its place. @param {Element} element */
export const about = (element) => ({ $line: wire(soleLine(shapeFor(element))) });
