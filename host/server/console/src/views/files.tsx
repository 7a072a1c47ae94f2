import { Heading } from "../parts/layout";
import { Items } from "./items";

export function Files() {
  return (
    <>
      <Heading title="Files" />
      <Items
        title="Uploads and sheets"
        noun="file"
        help="A run can upload it to a site, or take its rows as a batch."
      />
      <Items
        title="Recipes"
        noun="recipe"
        help="A job stores its recipe here. You can also add one that you have recorded elsewhere."
      />
    </>
  );
}
