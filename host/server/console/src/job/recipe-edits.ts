// Changes to a recipe of the goal `task`. docs/recipe-format.md describes the file.

type Options = Record<string, string>;
type Step = {
  action: string;
  value?: string;
  serves?: string[];
  convert?: string | { table?: Options; aliases?: Options };
};
export type RecipeFile = { format?: number; screens?: { steps: Step[] }[] };

/** In the order in which the recipe's words number them. None for a format that is not known here. */
export function stepsOf(recipe: RecipeFile) {
  return recipe?.format === 2 && Array.isArray(recipe.screens) ? recipe.screens.flatMap(({ steps }) => steps) : [];
}

export function withoutStep(recipe: RecipeFile, doomed: Step): RecipeFile {
  const screens = recipe.screens?.map((screen) => ({
    ...screen,
    steps: screen.steps.filter((step) => step !== doomed),
  }));
  return { ...recipe, screens };
}

/** The column whose value decides what the step chooses, if there is one. */
export function columnOfChoice({ action, serves, convert }: Step) {
  const isMapped = typeof convert === "object" && Boolean(convert.table ?? convert.aliases);
  const isChoice = isMapped || (!convert && (action === "select" || action === "click"));
  return isChoice && action !== "check" && serves?.length === 1 ? serves[0] : undefined;
}

export function withChoice(recipe: RecipeFile, chosen: Step, cell: string, option: string): RecipeFile {
  const { table, aliases } = typeof chosen.convert === "object" ? chosen.convert : {};
  const others = Object.entries(table ?? aliases ?? {}).filter(([known]) => known.toLowerCase() !== cell.toLowerCase());
  const options = Object.fromEntries([...others, [cell, option]]);
  const mapped = { ...chosen, convert: table ? { table: options } : { aliases: options } };
  const screens = recipe.screens?.map((screen) => ({
    ...screen,
    steps: screen.steps.map((step) => (step === chosen ? mapped : step)),
  }));
  return { ...recipe, screens };
}
