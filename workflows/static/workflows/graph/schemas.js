// Reads a JSON Schema as the shapes that a value may take. A server wrote it, so it may be wrong in any way.

const MAX_PARTS = 200; // followed for one value, since references can form a ring or fan out
const MAX_BLANK_DEPTH = 3;
const COMBINED = ["$ref", "allOf", "anyOf", "oneOf"];

export const isMapping = (value) => typeof value === "object" && value !== null && !Array.isArray(value);
export const mappingOf = (value) => (isMapping(value) ? value : {});
export const listOf = (value) => (Array.isArray(value) ? value : []);

function follow(pointer, root) {
  if (typeof pointer !== "string" || !pointer.startsWith("#")) return {};
  const keys = pointer.split("/").slice(1).map((key) => key.replaceAll("~1", "/").replaceAll("~0", "~"));
  return keys.reduce((part, key) => part?.[key], root);
}

const merged = (one, other) => ({
  ...one,
  ...other,
  description: one.description ?? other.description,
  properties: { ...mappingOf(one.properties), ...mappingOf(other.properties) },
  required: [...listOf(one.required), ...listOf(other.required)],
});

// The alternatives that a schema allows, with its references and combinations worked out.
function expanded(schema, root, budget) {
  if (!isMapping(schema) || budget.left-- <= 0) return [merged({}, {})];
  const expand = (part) => expanded(part, root, budget);
  const own = Object.fromEntries(Object.entries(schema).filter(([key]) => !COMBINED.includes(key)));
  const factors = [
    Array.isArray(own.type) ? own.type.map((type) => ({ type })) : [],
    schema.$ref ? expand(follow(schema.$ref, root)) : [],
    ...listOf(schema.allOf).map(expand),
    listOf(schema.anyOf).flatMap(expand),
    listOf(schema.oneOf).flatMap(expand),
  ];
  const combine = (sofar, factor) => sofar.flatMap((one) => factor.map((other) => merged(one, other))).slice(0, MAX_PARTS);
  return factors.filter((factor) => factor.length).reduce(combine, [merged(own, {})]);
}

function normal(shape) {
  const choices = "const" in shape ? [shape.const] : listOf(shape.enum).filter((each) => each !== null && typeof each !== "object");
  const tuple = listOf(shape.prefixItems ?? shape.items);
  const implied = Object.keys(shape.properties).length ? "object" : shape.items || tuple.length ? "array" : undefined;
  const type = choices.length ? "choice" : shape.type === "integer" ? "number" : (shape.type ?? implied);
  return { ...shape, type, choices, tuple };
}

// Each shape has a `type`, which is "choice" if it lists `choices`, and its `properties`, `required`
// and `tuple`. Null is left out, and shapes that would get the same fields are one.
export function shapesOf(schema, root) {
  const shapes = new Map();
  for (const shape of expanded(schema, root, { left: MAX_PARTS }).map(normal).filter(({ type }) => type !== "null")) {
    const key = JSON.stringify([shape.type, shape.properties, shape.items, shape.tuple, shape.additionalProperties]);
    const twin = shapes.get(key);
    if (!twin) shapes.set(key, shape);
    else Object.assign(twin, { choices: [...new Set([...twin.choices, ...shape.choices])], required: twin.required.filter((name) => shape.required.includes(name)) });
  }
  return shapes.size ? [...shapes.values()] : [normal(merged({}, {}))];
}

// The value of a property that can have only one, which tells an object's shape from the others.
export function constantsOf(shape, root) {
  const single = ([name, schema]) => {
    const [{ choices }, other] = shapesOf(schema, root);
    return choices.length === 1 && !other ? [[name, choices[0]]] : [];
  };
  return Object.entries(shape.properties).flatMap(single);
}

// How well a value fits a shape: 0 for not at all, and more is better.
export function fitOf(value, shape, root) {
  if (shape.type === "choice") return shape.choices.includes(value) ? 2 : 0;
  if (shape.type !== (Array.isArray(value) ? "array" : typeof value)) return shape.type ? 0 : 0.1;
  if (!isMapping(value)) return 1;
  if (constantsOf(shape, root).some(([name, constant]) => Object.hasOwn(value, name) && value[name] !== constant)) return 0.5;
  return 1 + Object.keys(value).filter((name) => Object.hasOwn(shape.properties, name)).length;
}

// A new object or list, with the constants, objects and lists that it needs. Undefined for any other shape.
export function blankOf(shape, root, depth = 0) {
  if (shape.type === "array") return [];
  if (shape.type !== "object" || depth > MAX_BLANK_DEPTH) return undefined;
  const needed = shape.required.map((name) => [name, blankOf(shapesOf(shape.properties[name], root)[0], root, depth + 1)]);
  return Object.fromEntries([...constantsOf(shape, root), ...needed.filter(([, value]) => value !== undefined)]);
}
