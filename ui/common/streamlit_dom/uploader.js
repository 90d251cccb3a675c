// Streamlit gives a file's drop zone a name, and also a role that tells screen readers to drop it.
// restyle.css runs an empty animation on each such zone, so that one is heard of whenever it comes.
document.addEventListener("animationiteration", ({ animationName, target }) => {
  if (animationName === "sw-dropzone") target.setAttribute("role", "group");
});
