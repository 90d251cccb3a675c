"""How ready the learner is, a sheet to print, and their data."""

from datetime import timedelta

import streamlit as st

from core.units import show
from questions.items import Item
from questions.study import report, today
from questions.study.plan import Plan
from questions.study.reach import Reach
from ui.common import charts, session, url, widgets
from ui.common.links import HOME, link
from ui.drill import card_view
from ui.progress import mastery, weak
from ui.progress.ready import am_i_ready
from ui.progress.sheet import sheet
from ui.progress.your_data import your_data


def forecast(reach: Reach) -> None:
    plan = reach.plan
    goal, path = plan.goal, plan.route.first + plan.route.later
    series = {
        "The essentials": [item for item in path if item.id in plan.essentials],
        f"Everything for {goal.role}": [item for item in path if item.kind.planned],
    }
    if not all(series.values()):
        return
    then = plan.now + timedelta(days=plan.days_left)
    essential, whole = (
        show(report.recalled(wanted, plan.histories, then), "share", 2)
        for wanted in series.values()
    )
    recall = (
        f"If you stopped now, you would recall about **{essential}** of the essentials that day, "
        f"and {whole} of everything for your role. That is FSRS's estimate; what you have not "
        "met counts as nothing."
    )
    undated = f"No interview date is set. Set one on {link('Today', HOME)}."
    widgets.panel(
        f"Forecast for {goal.interview.day} {goal.interview:%B}",
        widgets.prose(recall),
        widgets.prose(reach.outlook() if goal.dated else undated, "sw-quiet"),
    )
    # Drawn only when open: loading the chart library would hold up the whole page.
    if (box := st.expander("Day by day", key="forecast-box", on_change="rerun")).open:
        with box:
            forecast_chart(plan, series)


def forecast_chart(plan: Plan, series: dict[str, list[Item]]) -> None:
    import plotly.graph_objects as go

    figure = go.Figure(layout={"yaxis": {"range": [0, 1.02], "tickformat": ".0%"}})
    for (name, wanted), dash in zip(series.items(), ("solid", "dash"), strict=True):
        curve = report.forecast(wanted, plan.histories, plan.now, plan.days_left)
        days, shares = zip(*((at.date(), share) for at, share in curve), strict=True)
        figure.add_scatter(x=days, y=shares, name=name, mode="lines", line={"dash": dash})
    charts.draw(figure.update_xaxes(tickformat="%e %b"), key="forecast", height=220)


def overview(plan: Plan) -> None:
    histories, reach = plan.histories, Reach(plan)
    am_i_ready(reach)
    if not histories:
        return

    weak.weak_spots(histories)
    weak.frequent_slips(histories)
    mastery.by_topic(report.mastery(histories))
    forecast(reach)


@widgets.fragment
def views() -> None:
    names = {"overview": "Overview", "sheet": "Sheet to print", "data": "Your data"}
    view = url.select("View", "view", names, "overview", segments=True)
    if view == "data":
        your_data()
    elif view == "sheet":
        sheet(session.learner().histories())
    else:
        overview(today.plan_for(session.learner(), session.now()))


widgets.title("Progress")
card_view.deck_problems()
views()
