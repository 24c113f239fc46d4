package cli

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/juju/names/v4"
	"github.com/spf13/cobra"

	"github.com/plenum-agents/plenum/internal/base/natural"
	"github.com/plenum-agents/plenum/internal/client"
	"github.com/plenum-agents/plenum/internal/wire/params"
)

func offerCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "offer [MODEL.]APP:ENDPOINT[,ENDPOINT...] [NAME]",
		Short: "Let other models relate to an application",
		Long: `Let other models relate to some endpoints of an application.

The offer is named after the application unless NAME is given. Offering more endpoints
under the same name adds them to the offer.`,
		Example: `  plenum offer db:sql
  plenum offer shared.db:sql,metrics main-db`,
		Args: argCount(1, 2),
	}
	controller := cmd.Flags().StringP("controller", "c", "", "the `CONTROLLER` of the model, if not the current one")
	var app, endpoints string
	cmd.PreRunE = func(cmd *cobra.Command, args []string) error {
		app, endpoints, _ = strings.Cut(args[0], ":")
		if endpoints == "" {
			return fmt.Errorf("name the endpoints to offer, as in %s:ENDPOINT", app)
		}
		flag := cmd.Flag("model").Value
		onController, model := client.SplitModel(cmp.Or(flag.String(), os.Getenv(client.ModelVariable)))
		if before, after, dotted := strings.Cut(app, "."); dotted {
			model, app = before, after
		}
		onController = cmp.Or(*controller, onController)
		if onController != "" {
			model = onController + ":" + model
		}
		return flag.Set(model)
	}
	return modelCommand(cmd, func(ctx context.Context, m *session, args []string) error {
		name := app
		if len(args) > 1 {
			name = args[1]
		}
		if err := addOffer(ctx, m, name, app, strings.Split(endpoints, ",")); err != nil {
			return err
		}
		m.Infof("Offered %s:%s at %s.", app, endpoints, params.OfferURL{Model: m.ModelName, Name: name})
		return nil
	})
}

func addOffer(ctx context.Context, m *session, name, app string, endpoints []string) error {
	offer := params.OfferArg{
		ModelTag: names.NewModelTag(m.ModelUUID).String(), Application: app, Name: name,
		Endpoints: map[string]string{},
	}
	for _, endpoint := range endpoints {
		offer.Endpoints[endpoint] = endpoint
	}
	controller := m.controllerSession()
	defer controller.Disconnect()
	return client.Change(ctx, controller, params.AddOffers, params.OfferArgs{Offers: []params.OfferArg{offer}})
}

// shownOffer is the shape of "juju offers --format json".
type shownOffer struct {
	Application string                   `json:"application"`
	Store       string                   `json:"store"`
	Charm       string                   `json:"charm"`
	URL         string                   `json:"offer-url"`
	Endpoints   map[string]shownEndpoint `json:"endpoints"`
	Connections []shownConnection        `json:"connections,omitempty"`
}

type shownConnection struct {
	ModelUUID string     `json:"source-model-uuid"`
	User      string     `json:"username"`
	Relation  int        `json:"relation-id"`
	Endpoint  string     `json:"endpoint"`
	Status    shownState `json:"status"`
	Sources   []string   `json:"ingress-subnets,omitempty"`
}

func offersCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "offers [NAME...]",
		Aliases: []string{"list-offers"},
		Short:   "List the model's offers, and the relations to them",
		Long:    "List the model's offers, or those that are named, and the relations that other models have to them.",
		Example: `  plenum offers
  plenum offers db -m shared --format json`,
	}
	format, zone := formatFlag(cmd, "tabular", "json", "yaml", "summary"), utcFlag(cmd)
	var filter offerFilter
	filter.addTo(cmd)
	return modelCommand(cmd, func(ctx context.Context, m *session, wanted []string) error {
		controller := m.controllerSession()
		defer controller.Disconnect()
		filters := params.OfferFilters{Filters: []params.OfferFilter{{Model: m.ModelName}}}
		list, err := client.Call(ctx, controller, params.ListOffers, filters)
		if err != nil {
			return err
		}
		shown := map[string]shownOffer{}
		for _, offer := range list.Results {
			if len(wanted) > 0 && !slices.Contains(wanted, offer.Name) || !filter.matches(offer) {
				continue
			}
			shape := shownOffer{
				Application: offer.Application, Store: m.Controller.Name, Charm: offer.CharmURL, URL: offer.URL,
				Endpoints: formatEndpoints(slices.Values(offer.Endpoints)),
			}
			for _, c := range offer.Connections {
				shape.Connections = append(shape.Connections, shownConnection{
					ModelUUID: strings.TrimPrefix(c.ModelTag, "model-"), User: c.User, Relation: c.Relation,
					Endpoint: c.Endpoint, Status: formatState(c.Status, zone()), Sources: c.Sources,
				})
			}
			shown[offer.Name] = shape
		}
		if format.structured() {
			return format.write(m.out, shown)
		}
		if len(shown) == 0 {
			m.Infof("No offers to show in model %q.", m.ModelName)
		}
		if format.name == "summary" {
			return writeTables(m.out, offersSummary(shown))
		}
		return writeTables(m.out, offersTables(shown)...)
	})
}

func offersTables(shown map[string]shownOffer) []table {
	offers := newTable("Offer", "Application", "Endpoints", "URL")
	connections := newTable("Offer", "Endpoint", "Relation id", "Status", "Consuming model", "Ingress subnets")
	for _, name := range natural.Keys(shown) {
		offer := shown[name]
		offers.add(name, offer.Application, strings.Join(natural.Keys(offer.Endpoints), ","), offer.URL)
		for _, c := range offer.Connections {
			connections.add(name, c.Endpoint, strconv.Itoa(c.Relation), c.Status.Current,
				c.ModelUUID, strings.Join(c.Sources, ","))
		}
	}
	return []table{offers, connections}
}

func isOfferName(arg string) bool { return !isOfferURL(arg) }

func removeOfferCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "remove-offer OFFER...",
		Short: "Remove offers",
		Long: `Remove offers. Each OFFER is the name of an offer in the model, or the URL of an offer on the
model's controller. If other models have relations to an offer, use --force to break them.`,
		Example: `  plenum remove-offer db
  plenum remove-offer admin/shared.db --force --no-prompt`,
		Args: argCount(1, unlimited),
	}
	flags := removalFlags{
		force:    cmd.Flags().Bool("force", false, "break the relations to the offer"),
		noPrompt: noPromptFlag(cmd),
	}
	cmd.Flags().BoolVarP(flags.noPrompt, "yes", "y", false, "the same as --no-prompt")
	controller := cmd.Flags().StringP("controller", "c", "", "the `CONTROLLER` of the offers, if not the current one")
	cmd.PreRunE = func(cmd *cobra.Command, args []string) error {
		if *controller == "" {
			return nil
		}
		_, model := client.SplitModel(cmd.Flag("model").Value.String())
		if url, err := params.ParseOfferURL(args[0]); err == nil && !slices.ContainsFunc(args, isOfferName) {
			model = cmp.Or(model, url.Model) // that controller may have no current model
		}
		return cmd.Flags().Set("model", *controller+":"+model)
	}
	return modelCommand(cmd, func(ctx context.Context, m *session, args []string) error {
		request := params.DestroyOffersArgs{Force: *flags.force}
		for _, arg := range args {
			if !isOfferURL(arg) {
				arg = m.ModelName + "." + arg
			}
			url, err := params.ParseOfferURL(arg)
			if err != nil {
				return err
			}
			if url.Endpoint != "" {
				return fmt.Errorf("cannot remove one endpoint of an offer; to remove the whole offer, use %s", url)
			}
			if url.Controller != "" && url.Controller != m.Controller.Name {
				return fmt.Errorf("the offer %s is not on the controller %q; add -m %s:%s",
					url, m.Controller.Name, url.Controller, url.Model)
			}
			request.URLs = append(request.URLs, url.String())
		}
		controller := m.controllerSession()
		defer controller.Disconnect()
		controller.ModelName = m.ModelName // the confirmation prompt names the model
		return remove(ctx, controller, flags, request.URLs, params.DestroyOffers, request)
	})
}
