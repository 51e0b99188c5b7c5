// Command bench measures gitrig through its binary and prints one table.
//
//	go run ./bench [-quick] [-keep] [SECTION...]
//
// Everything runs in a scratch HOME. Wall times need an idle machine; CPU times and ratios bear a busy one.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"text/tabwriter"

	"github.com/shirou/gopsutil/v4/load"
)

// section is a named part of the table.
type section struct {
	name string
	run  func(*bench)
}

func sections() []section {
	return slices.Concat(
		[]section{
			{"floors", floors}, {"hook", hook}, {"tickets", tickets}, {"peers", peers}, {"writers", writers},
			{"told", told}, {"idle", idle}, {"throughput", throughput},
		},
		commandSections(), environmentSections(), landingSections(),
		foremanSections(), inboxSections(), webSections(), maintainSections(),
	)
}

func main() {
	if err := run(); err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func run() error {
	quick := flag.Bool("quick", false, "use small sizes, to try a section out")
	keep := flag.Bool("keep", false, "keep the scratch directory, for profiling")
	flag.Parse()
	chosen, err := choose(flag.Args())
	if err != nil {
		return err
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	dir, err := os.MkdirTemp("", "gitrig-bench-")
	if err != nil {
		return err
	}
	if *keep {
		defer fmt.Fprintln(os.Stderr, "kept", dir)
	} else {
		defer os.RemoveAll(dir)
	}
	b := &bench{ctx: ctx, dir: dir, quick: *quick}
	if err := b.try(section{"build", (*bench).build}); err != nil {
		return err
	}
	before := loadAverage()
	for _, s := range chosen {
		if ctx.Err() == nil {
			err = errors.Join(err, b.try(s))
		}
	}
	fmt.Printf("%s/%s, %d cores, %s; load %s before and %s after. Figures are medians.\n\n",
		runtime.GOOS, runtime.GOARCH, runtime.NumCPU(), runtime.Version(), before, loadAverage())
	table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "SECTION\tWORK\tMEASURED\tTARGET")
	for _, row := range b.rows {
		fmt.Fprintln(table, strings.Join(row[:], "\t"))
	}
	return errors.Join(err, table.Flush())
}

func choose(names []string) ([]section, error) {
	all := sections()
	var known []string
	for _, s := range all {
		known = append(known, s.name)
	}
	for _, name := range names {
		if !slices.Contains(known, name) {
			return nil, fmt.Errorf("no section %q: choose from %s", name, strings.Join(known, ", "))
		}
	}
	return slices.DeleteFunc(all, func(s section) bool { return len(names) > 0 && !slices.Contains(names, s.name) }), nil
}

func loadAverage() string {
	average, err := load.Avg()
	if err != nil {
		return "unknown"
	}
	return fmt.Sprintf("%.1f", average.Load1)
}
