import java.util.HashMap;
import java.util.stream.IntStream;

/** Keeps the compilers and the collector busy, and takes the SIGSEGV of a stack overflow. */
public class Collect {
    static int distinct(int seed) {
        var counts = new HashMap<String, Integer>();
        for (int i = 0; i < 300_000; i++)
            counts.merge(Integer.toString(i * seed % 50_021), 1, Integer::sum);
        return counts.size();
    }

    static int descend(int depth) {
        return descend(depth + 1) + 1;
    }

    public static void main(String[] arguments) {
        System.out.println(IntStream.range(0, 20).parallel().map(Collect::distinct).sum());
        try {
            descend(0);
        } catch (StackOverflowError error) {
            System.out.println("overflowed");
        }
    }
}
