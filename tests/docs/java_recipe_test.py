"""The Java recipe works with the jar that Maven built, which THAW_JAR names."""

import os
from pathlib import Path

import pages
from cookbook import RECIPES, RecipeTest, predictions, steps


class JavaRecipe(RecipeTest):
    def test_call_from_java(self):
        jar = Path(os.environ["THAW_JAR"])
        installed = self.scratch / ".m2/repository/io/thaw" / jar.stem.replace("-", "/") / jar.name
        installed.parent.mkdir(parents=True)
        installed.symlink_to(jar)
        self.run_frozen_bert()
        self.write("Tag.java", *pages.blocks(RECIPES, "java"))

        known = predictions("frozen/tagger")[0]
        text, entities = known["row"]["text"], known["expect"]["entities"]
        wanted = [f"{one['label']}: {text[one['start'] : one['end']]}" for one in entities]
        self.assertEqual(self.shell(*steps("Call from Java")).splitlines(), wanted)
