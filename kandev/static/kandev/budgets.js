// One picker chooses both a new budget's scope and its target.

import { composers } from "./forms.js";

composers.set("#new-budget", (_, { aim, ...limits }) => {
  const [scope, target] = aim.split(":");
  return { scope, target, ...limits };
});
