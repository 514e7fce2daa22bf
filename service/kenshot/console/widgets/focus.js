// A control that goes away while it has the focus would send the keyboard back to the page's top.

/** Hands the focus of such a control to the nearest element around it that is still there. */
export function rescueFocus(root) {
  let around = [];
  root.addEventListener("focusin", (event) => {
    around = event.composedPath().filter((each) => each instanceof Element);
  });

  function rescue() {
    const [control] = around;
    const isUsable = (element) => element.checkVisibility() && !element.disabled;
    if (!control || isUsable(control)) return;
    if (![control, document.body].includes(document.activeElement)) return;
    const heir = around.find(isUsable);
    if (heir.tabIndex < 0) heir.tabIndex = -1;
    heir.focus({ preventScroll: true });
  }

  const watched = { subtree: true, childList: true, attributeFilter: ["hidden", "disabled"] };
  new MutationObserver(rescue).observe(root, watched);
}
