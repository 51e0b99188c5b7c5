package cli

import "github.com/spf13/cobra"

type commandSet func(*app) []*cobra.Command

const setUp = "Set up"

// topics lists every command, under the headings of `gitrig --help`.
var topics = []struct {
	title    string
	commands []commandSet
}{
	{setUp, []commandSet{demoCommands, rigCommands, doctorCommands, environmentCommands}},
	{"Run", []commandSet{runCommands, foremanCommands}},
	{"Work", []commandSet{workCommands, questionCommands, landingCommands, suiteCommands}},
	{"Watch", []commandSet{watchCommands, metricsCommands}},
	{"Maintain", []commandSet{maintainCommands, productionCommands, backupCommands, clusterCommands}},
}
