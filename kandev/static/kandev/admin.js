// For every page of the admin, which also works without JavaScript.

import { isNews, timeZone } from "./zone.js";

const { zone, method } = document.querySelector("script[data-zone]").dataset;
if (isNews && zone !== timeZone && method === "GET") location.reload();

// A time is read in the zone that it was shown in, even if another tab has changed the cookie since.
document.addEventListener("formdata", ({ target, formData }) => {
  if (target.querySelector(".vTimeField")) formData.set("kandev_zone", zone);
}, true);

// A second click would send the form again, or press a button of the page that the first led to.
document.addEventListener("click", (event) => {
  if (event.detail > 1 && event.target.closest("button, input")?.type === "submit") event.preventDefault();
}, true);
