package cli

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/plenum-agents/plenum/internal/base/natural"
	"github.com/plenum-agents/plenum/internal/client"
	"github.com/plenum-agents/plenum/internal/client/home"
	"github.com/plenum-agents/plenum/internal/wire/params"
)

// foundOffer is the shape of "juju find-offers" and "juju show-offer": an offer as a consumer sees it.
type foundOffer struct {
	Access    string                   `json:"access"`
	Endpoints map[string]shownEndpoint `json:"endpoints"`
}

func findOffersCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "find-offers [[CONTROLLER:][admin/]MODEL[.OFFER]]",
		Short: "Search all of a controller's models for offers",
		Long: `Search a controller for offers to consume. CONTROLLER: alone means all of that controller's models.
OFFER and --offer match any part of an offer's name.`,
		Example: `  plenum find-offers
  plenum find-offers --interface postgresql
  plenum find-offers prod:admin/shared --format json`,
		Args: argCount(0, 1),
	}
	url := cmd.Flags().String("url", "", "the same as the argument, a `URL` or the start of one")
	name := cmd.Flags().String("offer", "", "only offers with this `text` in their names")
	wanted := cmd.Flags().String("interface", "", "only offers that have an endpoint with this `interface`")
	format := formatFlag(cmd, "tabular", "json", "yaml")
	var filter params.OfferFilter
	cmd.PreRunE = func(cmd *cobra.Command, args []string) error {
		if len(args) > 0 && *url != "" {
			return usageError(errors.New("give the URL either as an argument or with --url"))
		}
		controller, rest := client.SplitModel(strings.Join(args, "") + *url)
		filter.Model, filter.Name, _ = strings.Cut(home.ModelName(rest), ".")
		if filter.Name != "" && *name != "" {
			return usageError(errors.New("name the offer either in the URL or with --offer"))
		}
		filter.Name += *name
		if *wanted != "" {
			filter.Endpoints = []params.RemoteEndpoint{{Interface: *wanted}}
		}
		return cmd.Flags().Set("controller", cmp.Or(controller, cmd.Flag("controller").Value.String()))
	}
	return controllerCommand(cmd, func(ctx context.Context, c *session, _ []string) error {
		found, err := client.Call(ctx, c, params.FindOffers, params.OfferFilters{Filters: []params.OfferFilter{filter}})
		if err != nil {
			return err
		}
		if len(found.Results) == 0 {
			return errors.New("no matching application offers found") // an error in Juju too
		}
		return writeFoundOffers(c, format, found.Results...)
	})
}

func showOfferCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "show-offer OFFER",
		Short: "Show the endpoints of an offer",
		Long: `Show the endpoints of an offer. OFFER is the name of an offer in the model, or a URL of the form
[CONTROLLER:][admin/]MODEL.OFFER.`,
		Example: `  plenum show-offer db
  plenum show-offer prod:admin/shared.db --format json`,
		Args: argCount(1, 1),
	}
	format := formatFlag(cmd, "tabular", "json", "yaml")
	return modelCommand(cmd, func(ctx context.Context, m *session, args []string) error {
		text := args[0]
		if !isOfferURL(text) {
			text = m.ModelName + "." + text
		}
		url, err := params.ParseOfferURL(text)
		if err != nil {
			return err
		}
		source, err := offerController(m, url)
		if err != nil {
			return err
		}
		defer source.Disconnect()
		found, err := client.Call(ctx, source, params.GetOffers, params.OfferURLs{URLs: []string{url.String()}})
		if err != nil {
			return err
		}
		if err := found.Results[0].Err(); err != nil {
			return err
		}
		return writeFoundOffers(source, format, found.Results[0].Result)
	})
}

func writeFoundOffers(c *session, format *format, offers ...params.Offer) error {
	const access = "admin" // of the only user
	shown, rows := map[string]foundOffer{}, newTable("Store", "URL", "Access", "Endpoint", "Interface", "Role")
	for _, offer := range offers {
		endpoints := formatEndpoints(slices.Values(offer.Endpoints))
		shown[c.Controller.Name+":"+offer.URL] = foundOffer{Access: access, Endpoints: endpoints}
		for _, name := range natural.Keys(endpoints) {
			rows.add(c.Controller.Name, offer.URL, access, name, endpoints[name].Interface, endpoints[name].Role)
		}
	}
	if format.structured() {
		return format.write(c.out, shown)
	}
	return writeTables(c.out, rows)
}
