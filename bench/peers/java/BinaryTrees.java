/** The sample {@code binary-trees}. */
final class BinaryTrees {
    record Tree(Tree left, Tree right) {
        static Tree grow(int depth) {
            return depth == 0 ? new Tree(null, null) : new Tree(grow(depth - 1), grow(depth - 1));
        }

        long count() {
            return left == null ? 1 : 1 + left.count() + right.count();
        }
    }

    static String run(int deepest) {
        StringBuilder output = new StringBuilder();
        Tree old = Tree.grow(deepest);
        for (int depth = 4; depth <= deepest; depth += 4) {
            int trees = 1 << (deepest - depth + 5);
            long nodes = 0;
            for (int i = 0; i < trees; i++) nodes += Tree.grow(depth).count();
            output.append(trees + " trees of depth " + depth + ": " + nodes + " nodes\n");
        }
        return output + "the old tree of depth " + deepest + ": " + old.count() + " nodes\n";
    }
}
