package cli

import (
	"os"
	"strconv"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"gitrig/pkg/attention"
	"gitrig/pkg/clock"
	"gitrig/pkg/fault"
	"gitrig/pkg/inbox"
	"gitrig/pkg/ledger"
	"gitrig/pkg/question"
	"gitrig/pkg/text"
)

func questionCommands(a *app) []*cobra.Command {
	return []*cobra.Command{
		group("question", "Ask the operator, check what is asked, and answer",
			"  gitrig question ask k3f9xq --text 'Drop the column?' --evidence 'Only csv.go reads it.'\n  gitrig question answer k3f9xq 'Drop it'",
			questionAsk(a), questionShow(a), questionReview(a), questionWithdraw(a), questionAnswer(a)),
		inboxCommand(a),
	}
}

func questionAsk(a *app) *cobra.Command {
	var draft question.Draft
	cmd := &cobra.Command{
		Use:   "ask ID --text TEXT --evidence TEXT",
		Short: "Park a ticket with a question for the operator",
		Long: "Park a ticket with a question for the operator. It reaches them once another seat has reviewed it.\n" +
			"Asking again replaces the question, and any change voids its review.",
		Example: "  gitrig question ask k3f9xq --text 'Drop the legacy_id column?' --evidence 'Only export/csv.go:88 reads it.' \\\n" +
			"    --option 'Drop it' --option 'Keep it' --recommend 'Keep it'",
		Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			return a.doOn(cmd, args[0], func(on ledger.On) ledger.Request { return ledger.AskQuestion{On: on, Draft: draft} })
		},
	}
	cmd.Flags().StringVar(&draft.Text, "text", "", "the `question`, for someone who has not seen the ticket")
	cmd.Flags().StringVar(&draft.Evidence, "evidence", "", "the `facts` that you checked, and where")
	cmd.Flags().StringArrayVar(&draft.Options, "option", nil, "a possible `answer` (repeatable)")
	cmd.Flags().StringVar(&draft.Recommend, "recommend", "", "the `answer` that you would choose")
	cmd.Flags().StringVar(&draft.Command, "command", "", "a shell `command` for the operator to run, in the rig's dev clone")
	return cmd
}

func questionShow(a *app) *cobra.Command {
	return a.withJSON(&cobra.Command{
		Use:     "show ID",
		Short:   "Show a ticket's open question and its review",
		Example: "  gitrig question show k3f9xq",
		Args:    cobra.ExactArgs(1),
		RunE: func(_ *cobra.Command, args []string) error {
			_, view, t, err := a.ticket(args[0])
			if err != nil {
				return err
			}
			q, err := view.OpenQuestion(t)
			if err != nil {
				return fault.NotFound.Errorf("%w", err)
			}
			return a.show(struct {
				*question.Question
				Stage  question.Stage `json:"stage"`
				Digest string         `json:"digest"`
			}{q, q.Stage(), q.Digest()}, func() {
				a.say("%s\n\nAsked by: %s\nStage: %s\nDigest: %s", q.Draft, q.Asker, q.Stage(), q.Digest())
				switch q.Stage() {
				case question.NeedsAnswer:
					a.say("Passed by: %s", q.Review.By)
				case question.NeedsRepair:
					a.say("Failed by %s: %s", q.Review.By, q.Review.Reason)
				}
			})
		},
	})
}

func questionReview(a *app) *cobra.Command {
	var review ledger.ReviewQuestion
	cmd := &cobra.Command{
		Use:     "review ID --pass | --fail REASON",
		Short:   "Pass another seat's question on to the operator, or send it back",
		Example: "  gitrig question review k3f9xq --pass\n  gitrig question review k3f9xq --fail 'docs/style.md settles it: tabs'",
		Args:    cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			return a.doOn(cmd, args[0], func(on ledger.On) ledger.Request {
				review.On = on
				return review
			})
		},
	}
	cmd.Flags().BoolVar(&review.Pass, "pass", false, "its facts hold, and only the operator can settle it")
	cmd.Flags().StringVar(&review.Reason, "fail", "", "the `reason` why it should not reach the operator, with the answer if you know it")
	cmd.Flags().StringVar(&review.Digest, "digest", "", "refuse unless the question still has this `digest` (default: that of the wording that the seat was sent)")
	cmd.MarkFlagsOneRequired("pass", "fail")
	cmd.MarkFlagsMutuallyExclusive("pass", "fail")
	return cmd
}

func questionWithdraw(a *app) *cobra.Command {
	return &cobra.Command{
		Use:     "withdraw ID REASON",
		Short:   "Take back a question that needs no answer after all",
		Example: "  gitrig question withdraw k3f9xq 'The plan says to keep the column.'",
		Args:    cobra.ExactArgs(2),
		RunE: func(cmd *cobra.Command, args []string) error {
			return a.doOn(cmd, args[0], func(on ledger.On) ledger.Request { return ledger.WithdrawQuestion{On: on, Reason: args[1]} })
		},
	}
}

func questionAnswer(a *app) *cobra.Command {
	return &cobra.Command{
		Use:     "answer ID TEXT|-",
		Short:   "Answer a ticket's question, and resume the ticket",
		Example: "  gitrig question answer k3f9xq 'Keep it for one more release'",
		Args:    cobra.ExactArgs(2),
		RunE: func(cmd *cobra.Command, args []string) error {
			if err := a.operatorOnly(cmd); err != nil {
				return err
			}
			answer := args[1]
			if answer == "-" {
				var err error
				if answer, err = a.readFile("the answer", "-"); err != nil {
					return err
				}
			}
			return a.doOn(cmd, args[0], func(on ledger.On) ledger.Request { return ledger.AnswerQuestion{On: on, Text: answer} })
		},
	}
}

func inboxCommand(a *app) *cobra.Command {
	return a.withJSON(&cobra.Command{
		Use:     "inbox",
		Short:   "See and settle what needs you",
		Long:    "See and settle what needs you. Press ? for the keys. With no terminal, or for a seat, it prints its lists.",
		Example: "  gitrig inbox\n  gitrig inbox --json | jq '.needs_you[].text'",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			l, actor, err := a.open()
			if err != nil {
				return err
			}
			if !a.json && !actor.IsSeat() && term.IsTerminal(int(os.Stdin.Fd())) && term.IsTerminal(int(os.Stdout.Fd())) {
				return inbox.Run(cmd.Context(), l.Home)
			}
			in, err := attention.Load(l)
			if err != nil {
				return err
			}
			return a.show(in, func() { a.printInbox(in) })
		},
	})
}

func (a *app) printInbox(in *attention.Inbox) {
	const brief = 100
	list := func(name string, items []attention.Item) {
		if len(items) == 0 {
			return
		}
		rows := [][]string{{"TICKET", "KIND", "HOLDS UP", "AGE", "WHAT"}}
		for _, item := range items {
			rows = append(rows, []string{item.Ticket, string(item.Kind), strconv.Itoa(item.HoldsUp), text.Age(clock.Now().Sub(item.Since)), text.Clip(item.Headline(), brief)})
		}
		a.say("%s", name)
		a.table(rows)
	}
	if len(in.NeedsYou) == 0 {
		a.say("Nothing needs you.")
	}
	list("Needs you", in.NeedsYou)
	list("\nAgent review", in.AgentReview)
	list("\nDeferred", in.Deferred)
	list("\nFollowing", in.Following)
	if len(in.Blocked) > 0 {
		rows := [][]string{{"TICKET", "DIRECT", "INDIRECT", "CAUSE", "STATUS"}}
		for _, cause := range in.Blocked {
			rows = append(rows, []string{cause.Ticket, strconv.Itoa(cause.Direct), strconv.Itoa(cause.Indirect), text.Clip(cause.Title, brief), cause.Status})
		}
		a.say("\nBlocked work, from recorded links")
		a.table(rows)
	}
}
