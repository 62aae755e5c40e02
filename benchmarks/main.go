// Command benchmarks compares gpucb side by side with scikit-learn, Optuna and goptuna, and prints
// Markdown tables. The script beside it, run, supplies Python and the peers.
//
//	benchmarks [-python PATH] [-storm FOLDER] [-seeds N] [-only PREFIX] SUITE...
package main

import (
	"errors"
	"flag"
	"fmt"
	"os"
	"runtime"
	"slices"
	"strings"
)

const usage = `usage: benchmarks [flags] SUITE...

Suites:
  agree        predictions and likelihood against scikit-learn; fails beyond 1e-9
  speed        time against scikit-learn and, given -storm, Optuna and goptuna
  search       least latency on the Storm tables
  constrained  least latency above a floor on throughput
  safe         safe exploration from a median row
  front        the trade-off between latency and throughput on the Storm tables
  rules        a made-up job with a rule and conditional parameters
  tuning       the test functions on which gpucb's defaults were chosen
  heldout      test functions that played no part in that

Flags:`

// A bench holds what the suites share.
type bench struct {
	python *python
	tables []*table
	seeds  int
	only   string // the start of the names of the tuners to compare
}

var suites = map[string]func(*bench) error{
	"agree": (*bench).agree, "speed": (*bench).speed,
	"search": (*bench).search, "constrained": (*bench).constrained, "safe": (*bench).safe, "front": (*bench).front,
	"rules":   (*bench).rules,
	"tuning":  func(b *bench) error { return b.functions(tuningSet) },
	"heldout": func(b *bench) error { return b.functions(heldOutSet) },
}

func main() {
	interpreter := flag.String("python", "python3", "the Python that has the peers")
	storm := flag.String("storm", "", "a `folder` of CSV tables whose columns are parameters, throughput and latency")
	var b bench
	flag.IntVar(&b.seeds, "seeds", 10, "runs of each tuner on each problem, at least 2")
	flag.StringVar(&b.only, "only", "", "run only the tuners whose names begin with `prefix`")
	flag.Usage = func() {
		fmt.Fprintln(flag.CommandLine.Output(), usage)
		flag.PrintDefaults()
	}
	flag.Parse()
	if flag.NArg() == 0 || b.seeds < 2 {
		flag.Usage()
		os.Exit(2)
	}
	if err := b.run(*interpreter, *storm, flag.Args()); err != nil {
		fmt.Fprintln(os.Stderr, "benchmarks:", err)
		os.Exit(1)
	}
}

func (b *bench) run(interpreter, storm string, names []string) (err error) {
	for _, name := range names {
		if suites[name] == nil {
			return fmt.Errorf("there is no suite %q; see -h", name)
		}
		if storm == "" && slices.Contains([]string{"search", "constrained", "safe", "front"}, name) {
			return fmt.Errorf("the suite %q needs -storm", name)
		}
	}
	if b.tables, err = readTables(storm); err != nil {
		return err
	}
	if b.python, err = startPython(interpreter); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, b.python.close()) }()
	versions, err := b.python.call("versions", nil)
	if err != nil {
		return err
	}
	fmt.Printf("%s, %s\n", runtime.Version(), versions.Text)
	runtime.GOMAXPROCS(1)
	for _, name := range names {
		if err := suites[name](b); err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
	}
	return nil
}

func printHeader(cells ...string) {
	fmt.Println()
	printRow(cells...)
	fmt.Println("|---|" + strings.Repeat("--:|", len(cells)-1))
}

func printRow(cells ...string) { fmt.Println("|", strings.Join(cells, " | "), "|") }
