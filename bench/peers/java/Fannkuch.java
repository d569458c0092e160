/** The sample {@code fannkuch}. */
final class Fannkuch {
    static String run(int n) {
        int[] deck = new int[n], scratch = new int[n];
        long[] turns = new long[n];
        for (int i = 0; i < n; i++) deck[i] = i;
        long checksum = 0, most = 0, sign = 1;
        do {
            long flips = countFlips(deck, scratch);
            checksum += sign * flips;
            most = Math.max(most, flips);
            sign = -sign;
        } while (permute(deck, turns));
        return "checksum " + checksum + ", at most " + most + " flips of " + n + " cards\n";
    }

    static long countFlips(int[] deck, int[] scratch) {
        for (int i = 0; i < deck.length; i++) scratch[i] = deck[i];
        long flips = 0;
        while (scratch[0] != 0) {
            for (int low = 0, high = scratch[0]; low < high; low++, high--) {
                int card = scratch[low];
                scratch[low] = scratch[high];
                scratch[high] = card;
            }
            flips++;
        }
        return flips;
    }

    static boolean permute(int[] deck, long[] turns) {
        for (int end = 1; end < deck.length; end++) {
            int top = deck[0];
            for (int i = 0; i < end; i++) deck[i] = deck[i + 1];
            deck[end] = top;
            if (++turns[end] <= end) return true;
            turns[end] = 0;
        }
        return false;
    }
}
