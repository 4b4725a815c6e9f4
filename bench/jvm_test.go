package bench_test

import (
	"bufio"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"testing"
)

// BenchmarkThreadDump reads 10,000 requests on Tomcat, each 80 frames deep, in 200 different places.
func BenchmarkThreadDump(b *testing.B) {
	random := rand.New(rand.NewPCG(2027, 0))
	dir := b.TempDir()
	file, err := os.Create(filepath.Join(dir, "10000-threads"))
	if err != nil {
		b.Fatal(err)
	}
	w := bufio.NewWriter(file)
	fmt.Fprint(w, "Full thread dump OpenJDK 64-Bit Server VM (21.0.5+11 mixed mode, sharing):\n\n")
	for id := 1; id <= 10_000; id++ {
		fmt.Fprintf(w, "\"http-nio-8080-exec-%d\" #%[1]d [%[1]d] daemon prio=5 os_prio=0 cpu=%.2fms elapsed=512.07s tid=0x00007f5d%08[1]x nid=%[1]d "+
			"waiting for monitor entry  [0x00007f5ced8fe000]\n   java.lang.Thread.State: BLOCKED (on object monitor)\n", id, 100*random.Float64())
		place := random.IntN(200)
		fmt.Fprintf(w, "\tat com.example.shop.Store%d.load(Store%[1]d.java:41)\n\t- waiting to lock <0x000000069ec1%04[1]x> (a java.lang.Object)\n", place)
		for depth := range 9 {
			fmt.Fprintf(w, "\tat com.example.shop.Service%d.step%d(Service%[1]d.java:%d)\n", place, depth, 20+depth)
		}
		for depth := range 68 {
			fmt.Fprintf(w, "\tat org.springframework.web.filter.Filter%d.doFilterInternal(Filter%[1]d.java:116)\n", depth)
		}
		fmt.Fprintf(w, "\tat org.apache.catalina.connector.CoyoteAdapter.service(CoyoteAdapter.java:344)\n\t- locked <0x00000007%08x> (a java.lang.Object)\n"+
			"\tat org.apache.tomcat.util.threads.ThreadPoolExecutor.runWorker(ThreadPoolExecutor.java:1190)\n\n", id)
	}
	fmt.Fprint(w, "JNI global refs: 12, weak refs: 0\n")
	if err := errors.Join(w.Flush(), file.Close()); err != nil {
		b.Fatal(err)
	}
	each(b, dir, "classify 10000-threads")
}
