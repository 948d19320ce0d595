from .explanation import Explanation as Explanation
from .methods import shap_values as shap_values
