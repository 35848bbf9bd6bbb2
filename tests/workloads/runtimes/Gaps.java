import java.util.Arrays;

/** Runs 20 calls deep for so many seconds, and prints the median length of its interruptions. */
public class Gaps {
    static final long SHORTEST_NS = 1500;
    static final long[] GAPS = new long[1 << 20];
    static int count;

    static void descend(int depth) {
        if (depth > 0) {
            descend(depth - 1);
            return;
        }
        long last = System.nanoTime();
        for (int i = 0; i < 1000; i++) {
            long now = System.nanoTime();
            if (now - last > SHORTEST_NS && count < GAPS.length)
                GAPS[count++] = now - last;
            last = now;
        }
    }

    static void run(double seconds) {
        count = 0;
        for (long end = System.nanoTime() + (long) (seconds * 1e9); System.nanoTime() < end;)
            descend(19);
    }

    public static void main(String[] words) {
        run(0.5);
        System.out.println("ready");
        run(Double.parseDouble(words[0]));
        Arrays.sort(GAPS, 0, count);
        System.out.println(GAPS[count / 2]);
    }
}
